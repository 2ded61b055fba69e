#include "src/attach/attachment_keeper.h"

#include <algorithm>

namespace artifact_bloom {

AttachmentKeeper::AttachmentKeeper(const AttachmentOptions& options,
                                   AttachmentStore& attachment_store, Poller& poller,
                                   const Clock& clock)
    : context_{options,       clock,        attachment_store, short_flushes_,
               long_flushes_, comparisons_, stop_.get_token()},
      poller_(poller) {}

StatusOr<std::vector<Reading>> AttachmentKeeper::Read(const Poll& poll) {
  MutexLock lock(mutex_);
  for (auto& [catalog, journal] : journals_) journal.CollectJobs();
  lock.Unlock();
  AB_ASSIGN_OR_RETURN(std::vector<CatalogState> states,
                      context_.attachment_store.ReadStates(poll.names));

  lock.Lock();
  std::erase_if(journals_, [&](const auto& entry) {
    const auto& [name, identity] = entry.first;
    if (poll.names && !std::ranges::binary_search(*poll.names, name)) return false;
    return std::ranges::none_of(states, [&](const CatalogState& state) {
      return state.head.identity == identity && state.attachment && state.head.name == name;
    });
  });
  std::vector<Reading> readings;
  readings.reserve(states.size());
  for (CatalogState& state : states) {
    Freshness freshness = FreshnessOf(state, poll);
    readings.push_back({std::move(state.head), std::move(freshness)});
  }
  return readings;
}

Freshness AttachmentKeeper::FreshnessOf(const CatalogState& state, const Poll& poll) {
  const std::string& name = state.head.name;
  const bool is_about_to_be_fed = state.head.revision.version == 0 && fed_catalogs_.contains(name);
  if (!state.attachment && state.head.awaits_sync.value_or(is_about_to_be_fed))
    return {.can_lag = true, .obstacle = AwaitsFirstSync(name), .is_unreadable = true};
  if (!state.attachment) return {.current_as_of = poll.start};
  const auto wake = [&poller = poller_, name] { poller.Request(name); };
  JournalKeeper& journal =
      journals_.try_emplace({name, state.head.identity}, context_, name, wake).first->second;
  return journal.Advance(state.head, *state.attachment, poll.start, poll.awaited.contains(name));
}

std::optional<AttachmentReport> AttachmentKeeper::Report(const std::string& catalog) const {
  const MutexLock lock(mutex_);
  const auto entry = journals_.lower_bound({catalog, RandomId{}});
  if (entry == journals_.end() || entry->first.first != catalog) return std::nullopt;
  return entry->second.Report();
}

}  // namespace artifact_bloom
