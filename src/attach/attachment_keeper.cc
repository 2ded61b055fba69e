#include "src/attach/attachment_keeper.h"

#include <algorithm>

namespace artifact_bloom {

void AttachmentKeeper::CollectJobs() {
  const MutexLock lock(mutex_);
  for (auto& [catalog, journal] : journals_) journal.CollectJobs();
}

Freshness AttachmentKeeper::Advance(const CatalogState& state, const Poll& poll) {
  const std::string& name = state.head.name;
  const auto wake = [&poller = poller_, name] { poller.Request(name); };
  const MutexLock lock(mutex_);
  JournalKeeper& journal =
      journals_.try_emplace({name, state.head.identity}, context_, name, wake).first->second;
  return journal.Advance(state.head, state.attachment.value_or(Attachment()), poll.start,
                         poll.awaited.contains(name));
}

void AttachmentKeeper::ForgetDetached(const Poll& poll, std::span<const CatalogState> states) {
  const MutexLock lock(mutex_);
  std::erase_if(journals_, [&](const auto& entry) {
    const auto& [name, identity] = entry.first;
    if (poll.names && !std::ranges::binary_search(*poll.names, name)) return false;
    return std::ranges::none_of(states, [&](const CatalogState& state) {
      return state.head.identity == identity && state.attachment && state.head.name == name;
    });
  });
}

std::optional<AttachmentReport> AttachmentKeeper::Report(const std::string& catalog) const {
  const MutexLock lock(mutex_);
  const auto entry = journals_.lower_bound({catalog, RandomId{}});
  if (entry == journals_.end() || entry->first.first != catalog) return std::nullopt;
  return entry->second.Report();
}

}  // namespace artifact_bloom
