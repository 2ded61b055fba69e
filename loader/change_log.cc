#include "loader/change_log.h"

#include "loader/scan.h"
#include "postgres/heads.h"

namespace artifact_bloom {

StatusOr<Changes> PostgresChangeLog::ReadChanges(const std::string& catalog,
                                                 const ChangeRange& range,
                                                 const std::stop_token& stop) {
  Pool& pool = cluster_.primary();
  const char* sql = "SELECT * FROM artifact_bloom.follow($1, $2, $3, $4, $5, $6, $7, $8)";
  const std::initializer_list<Param> params = {
      catalog,
      range.since.version,
      range.since.commit_id,
      range.until ? Param(range.until->version) : std::nullopt,
      range.until ? Param(range.until->commit_id) : std::nullopt,
      range.most_added,
      range.most_removed,
      range.catalog_identity};
  const Duration timeout = 6 * pool.timeout();
  StatusOr<Rows> rows = pool.Read(Lane::kRead, sql, params, {timeout, {.stop = stop}});
  if (HasCause(rows.status(), Cause::kTookTooLong)) {
    // The role's or the database's statement_timeout is too short for this many.
    rows = pool.Run({.lane = Lane::kRead, .statement_timeout = timeout, .caller = {.stop = stop}},
                    sql, params);
  }
  AB_RETURN_IF_ERROR(rows.status());
  const Row row = (*rows)[0];
  return Changes{row.ToTotals(), row.Digests("added"), row.Digests("added_then_removed"),
                 row.IsNull("removed") ? std::nullopt : std::optional(row.Digests("removed"))};
}

Status PostgresChangeLog::Scan(const std::string& catalog, ScanSink& sink,
                               const std::stop_token& stop) {
  if (Replica* replica = cluster_.NextReplica()) {
    Status scanned = ScanReplica(*replica, catalog, sink, stop);
    if (scanned.ok() || stop.stop_requested()) return scanned;
  }
  AB_ASSIGN_OR_RETURN(const bool was_small, ScanIfSmall(cluster_.primary(), catalog, sink, stop));
  if (was_small) return OkStatus();
  return ScanOn(cluster_.primary(), catalog, std::nullopt, scan_connections_, sink, stop);
}

StatusOr<bool> PostgresChangeLog::RecordRestore(const CatalogHead& head, const Revision& seen,
                                                const std::stop_token& stop) {
  Pool& pool = cluster_.primary();
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      pool.Read(Lane::kRead,
                "SELECT artifact_bloom.has_lost($1, $2, $3) AS has_lost, has_function_privilege("
                "'artifact_bloom.record_restore'::regproc, 'EXECUTE') AND NOT "
                "current_setting('transaction_read_only')::boolean AS may_record",
                {head.name, seen.version, seen.commit_id}, {pool.timeout(), {.stop = stop}}));
  const bool is_restored = head.is_restored || rows[0].Flag("has_lost");
  if (!is_restored || !rows[0].Flag("may_record")) return is_restored;
  AB_RETURN_IF_ERROR(pool.Run(Transaction::At(Timeouts::kShort, {.stop = stop}),
                              "SELECT artifact_bloom.record_restore($1, $2, $3)",
                              {head.name, head.identity, head.checked_at_ms})
                         .status());
  return true;
}

// Only once it has the primary's head: a replica far behind, or on another history, would give a
// filter that cannot catch up.
Status PostgresChangeLog::ScanReplica(Replica& replica, const std::string& catalog, ScanSink& sink,
                                      const std::stop_token& stop) {
  constexpr int kAttempts = 5;
  constexpr Duration kUsualLag = 50ms;
  AB_ASSIGN_OR_RETURN(const CatalogState state, ReadCatalogState(cluster_.primary(), catalog));
  for (int attempt = 1;; ++attempt) {
    Status scanned =
        ScanOn(replica.pool(), catalog, state.head.revision, scan_connections_, sink, stop);
    replica.NoteOutcome(scanned);
    if (!HasCause(scanned, Cause::kReplicaBehind) || attempt == kAttempts ||
        !SleepFor(kUsualLag, stop)) {
      return scanned;
    }
  }
}

}  // namespace artifact_bloom
