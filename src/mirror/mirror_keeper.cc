#include "src/mirror/mirror_keeper.h"

#include <algorithm>

namespace artifact_bloom {

MirrorKeeper::MirrorKeeper(const MirrorOptions& options, Mirror& mirror, Poller& poller,
                           const Clock& clock)
    : context_{options,        clock,    mirror,  brief_seals_,
               patient_seals_, repairs_, audits_, stop_.get_token()},
      poller_(poller) {}

StatusOr<std::vector<Reading>> MirrorKeeper::Read(const Poll& poll) {
  std::unique_lock lock(mutex_);
  for (auto& [catalog, journal] : journals_) journal.CollectJobs();
  lock.unlock();
  AB_ASSIGN_OR_RETURN(std::vector<CatalogState> states, context_.mirror.ReadStates(poll.names));

  lock.lock();
  std::erase_if(journals_, [&](const auto& entry) {
    const auto& [name, id] = entry.first;
    if (poll.names && !std::ranges::binary_search(*poll.names, name)) return false;
    return std::ranges::none_of(states, [&](const CatalogState& state) {
      return state.head.id == id && state.attachment && state.head.name == name;
    });
  });
  std::vector<Reading> readings;
  readings.reserve(states.size());
  for (CatalogState& state : states) {
    Coverage coverage = Cover(state, poll);
    readings.push_back({std::move(state.head), std::move(coverage)});
  }
  return readings;
}

// The caller holds the mutex.
Coverage MirrorKeeper::Cover(const CatalogState& state, const Poll& poll) {
  const std::string& name = state.head.name;
  const bool is_about_to_be_fed =
      state.head.revision.version == 0 && context_.options.fed_catalogs.contains(name);
  if (!state.attachment && state.head.awaits_sync.value_or(is_about_to_be_fed))
    return {.can_trail = true, .why_not = AwaitsFirstSync(name), .is_void = true};
  if (!state.attachment) return {.through = poll.mark};
  const auto wake = [&poller = poller_, name] { poller.Request(name); };
  JournalKeeper& journal =
      journals_.try_emplace({name, state.head.id}, context_, name, wake).first->second;
  return journal.Advance(state.head, *state.attachment, poll.mark, poll.awaited.contains(name));
}

std::optional<MirrorReport> MirrorKeeper::Report(const std::string& catalog) const {
  const std::lock_guard lock(mutex_);
  const auto entry = journals_.lower_bound({catalog, 0});
  if (entry == journals_.end() || entry->first.first != catalog) return std::nullopt;
  return entry->second.Report();
}

}  // namespace artifact_bloom
