#include "src/refresh/head_reader.h"

namespace artifact_bloom {

StatusOr<std::vector<Reading>> HeadReader::Read(const Poll& poll) {
  journals_.CollectJobs();
  AB_ASSIGN_OR_RETURN(std::vector<CatalogState> states,
                      poll.is_for_readers && poll.awaited.size() == 1
                          ? store_.ReadStateForReaders(*poll.awaited.begin())
                          : store_.ReadStates(poll.names));
  journals_.ForgetDetached(poll, states);
  std::vector<Reading> readings;
  readings.reserve(states.size());
  for (CatalogState& state : states) {
    Freshness freshness = FreshnessOf(state, poll);
    readings.push_back({std::move(state.head), std::move(freshness)});
  }
  return readings;
}

void HeadReader::SetFedCatalogs(std::set<std::string> names) {
  const MutexLock lock(mutex_);
  fed_catalogs_ = std::move(names);
}

Freshness HeadReader::FreshnessOf(const CatalogState& state, const Poll& poll) {
  if (state.attachment) return journals_.Advance(state, poll);
  const CatalogHead& head = state.head;
  const MutexLock lock(mutex_);
  const bool is_about_to_be_fed = head.revision.version == 0 && fed_catalogs_.contains(head.name);
  if (head.awaits_sync.value_or(is_about_to_be_fed))
    return {.can_lag = true, .obstacle = AwaitsFirstSync(head.name), .is_unreadable = true};
  return {.current_as_of = poll.start};
}

}  // namespace artifact_bloom
