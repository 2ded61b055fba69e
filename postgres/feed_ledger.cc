#include "postgres/feed_ledger.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

namespace artifact_bloom {

Status PostgresFeedLedger::Register(const std::string& catalog, const std::stop_token& stop) {
  return pool_.Run(Small(stop), "SELECT artifact_bloom.register_feed($1)", {catalog}).status();
}

StatusOr<FeedState> PostgresFeedLedger::Read(const std::string& catalog, const CallLimits& caller) {
  AB_ASSIGN_OR_RETURN(const Rows rows,
                      pool_.Read(Lane::kRead, "SELECT * FROM artifact_bloom.feed_state($1)",
                                 {catalog}, {pool_.timeout(), caller}));
  if (rows.size() == 0) return NotFound("catalog ", catalog, " has no feed");
  const Row row = rows[0];
  const auto seconds = [&](const char* column) {
    return ToSeconds(std::chrono::milliseconds(row.Number(column)));
  };
  return FeedState{
      .is_syncing = row.Flag("is_syncing"),
      .sync_age = std::chrono::milliseconds(row.Number("sync_age")),
      .sync_count = row.Number("sync_count"),
      .synced_at_unix_s = seconds("synced_at"),
      .last_sync = {row.Number("listed"), row.Number("skipped"), row.Number("added"),
                    row.Number("removed"),
                    absl::StrSplit(std::string(row.Bytes("layouts")), '\n', absl::SkipEmpty())},
      .drift_added = row.Number("drift_added"),
      .drift_removed = row.Number("drift_removed"),
      .problem = std::string(row.Bytes("problem")),
      .event_at_unix_s = seconds("event_at")};
}

StatusOr<bool> PostgresFeedLedger::Lease(const FeedLease& lease, std::optional<uint64_t> seen_syncs,
                                         Duration duration, const std::stop_token& stop) {
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      pool_.Run(Small(stop), "SELECT artifact_bloom.lease_feed($1, $2, $3, $4) AS is_held",
                {lease.catalog, lease.holder, seen_syncs, Cat(duration / 1ms, " milliseconds")}));
  return rows[0].Flag("is_held");
}

Status PostgresFeedLedger::Release(const FeedLease& lease, const StatusOr<SyncResult>& outcome) {
  if (outcome.ok()) {
    return pool_
        .Run(Small({}), "SELECT artifact_bloom.record_sync($1, $2, $3, $4, $5, $6, $7)",
             {lease.catalog, lease.holder, outcome->listed, outcome->skipped, outcome->added,
              outcome->removed, absl::StrJoin(outcome->layouts, "\n")})
        .status();
  }
  const Status& cause = outcome.status();
  return pool_
      .Run(Small({}), "SELECT artifact_bloom.release_feed($1, $2, $3)",
           {lease.catalog, lease.holder,
            absl::IsCancelled(cause) ? std::nullopt : Param(Printable(Cat(cause)))})
      .status();
}

StatusOr<LookResult> PostgresFeedLedger::Record(const Looks& looks, const CallLimits& caller) {
  const CatalogHead& before = looks.before;
  Transaction how = Transaction::At(Pace::kBrief, caller);
  how.may_commit = looks.may_commit;
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      pool_.Run(how, "SELECT * FROM artifact_bloom.record_looks($1, $2, $3, $4, $5, $6, $7)",
                {before.name, before.id, before.revision.version, before.revision.commit_id,
                 before.repeat_count, std::span(looks.present), std::span(looks.absent)}));
  const Row row = rows[0];
  return LookResult{{row.ToRevision(), row.Number("added"), row.Number("removed")},
                    row.Digests("doubted")};
}

Transaction PostgresFeedLedger::Small(const std::stop_token& stop) const {
  return {.lane = Lane::kBriefWrite, .caller = {Clock::Real().Now() + pool_.timeout(), stop}};
}

}  // namespace artifact_bloom
