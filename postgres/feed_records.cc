#include "postgres/feed_records.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

namespace artifact_bloom {

Status PostgresFeedRecords::Register(const std::string& catalog, const std::stop_token& stop) {
  return pool_.Run(Small(stop), "SELECT artifact_bloom.register_feed($1)", {catalog}).status();
}

StatusOr<FeedState> PostgresFeedRecords::Read(const std::string& catalog,
                                              const CallLimits& caller) {
  AB_ASSIGN_OR_RETURN(const Rows rows,
                      pool_.Read(Lane::kRead, "SELECT * FROM artifact_bloom.feed_state($1)",
                                 {catalog}, {pool_.timeout(), caller}));
  if (rows.size() == 0) return NotFound("catalog ", catalog, " has no feed");
  const Row row = rows[0];
  const auto seconds = [&](const char* column) { return ToSeconds(row.Milliseconds(column)); };
  return FeedState{
      .is_syncing = row.Flag("is_syncing"),
      .sync_age = row.Milliseconds("sync_age"),
      .sync_count = row.Number("sync_count"),
      .synced_at_unix_s = seconds("synced_at"),
      .last_sync = {row.Number("listed"), row.Number("skipped"), row.Number("added"),
                    row.Number("removed"),
                    absl::StrSplit(std::string(row.Bytes("layouts")), '\n', absl::SkipEmpty()),
                    row.Number("unmatched"), std::string(row.Bytes("unmatched_advice"))},
      .drift_added = row.Number("drift_added"),
      .drift_removed = row.Number("drift_removed"),
      .problem = std::string(row.Bytes("problem")),
      .event_at_unix_s = seconds("event_at")};
}

Status PostgresFeedRecords::NoteHeartbeat(const std::string& catalog, const std::stop_token& stop) {
  return pool_.Run(Small(stop), "SELECT artifact_bloom.note_feed_heartbeat($1)", {catalog})
      .status();
}

StatusOr<bool> PostgresFeedRecords::TakeSyncLock(const SyncLock& sync_lock,
                                                 std::optional<uint64_t> seen_syncs,
                                                 Duration duration, const std::stop_token& stop) {
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      pool_.Run(Small(stop), "SELECT artifact_bloom.take_sync_lock($1, $2, $3, $4) AS is_held",
                {sync_lock.catalog, sync_lock.holder, seen_syncs, duration}));
  return rows[0].Flag("is_held");
}

Status PostgresFeedRecords::Release(const SyncLock& sync_lock,
                                    const StatusOr<SyncResult>& outcome) {
  if (outcome.ok()) {
    return pool_
        .Run(Small({}), "SELECT artifact_bloom.record_sync($1, $2, $3, $4, $5, $6, $7, $8, $9)",
             {sync_lock.catalog, sync_lock.holder, outcome->listed, outcome->skipped,
              outcome->added, outcome->removed, absl::StrJoin(outcome->layouts, "\n"),
              outcome->unmatched, outcome->unmatched_advice})
        .status();
  }
  const Status& cause = outcome.status();
  return pool_
      .Run(Small({}), "SELECT artifact_bloom.release_sync_lock($1, $2, $3, $4)",
           {sync_lock.catalog, sync_lock.holder,
            absl::IsCancelled(cause) ? std::nullopt : Param(Printable(Cat(cause))),
            HasCause(cause, Cause::kBlobsMissing)})
      .status();
}

StatusOr<VerifyResult> PostgresFeedRecords::Record(const Observations& observations,
                                                   const CallLimits& caller) {
  const CatalogHead& before = observations.before;
  Transaction how = Transaction::At(Timeouts::kShort, caller);
  how.may_commit = observations.may_commit;
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      pool_.Run(
          how, "SELECT * FROM artifact_bloom.record_observations($1, $2, $3, $4, $5, $6, $7)",
          {before.name, before.revision.version, before.revision.commit_id, before.no_op_count,
           std::span(observations.present), std::span(observations.absent), before.identity}));
  const Row row = rows[0];
  return VerifyResult{{row.ToRevision(), row.Number("added"), row.Number("removed")},
                      row.Digests("conflicting")};
}

Transaction PostgresFeedRecords::Small(const std::stop_token& stop) const {
  return {.lane = Lane::kShortWrite, .caller = {Clock::Real().Now() + pool_.timeout(), stop}};
}

}  // namespace artifact_bloom
