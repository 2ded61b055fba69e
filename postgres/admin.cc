#include "postgres/admin.h"

#include "postgres/schema/version.h"

namespace artifact_bloom {

StatusOr<bool> PostgresAdmin::Create(const std::string& catalog, const CatalogSettings& settings,
                                     const CallLimits& caller) {
  const auto& [normalization, algorithm] = settings;
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      pool_.Run({.lock_timeout = pool_.timeout(), .caller = caller},
                "SELECT artifact_bloom.ensure_catalog($1, $2, $3) AS is_new",
                {catalog, normalization ? Param(std::string(NameOf(*normalization))) : std::nullopt,
                 algorithm ? Param(std::string(algorithm->name())) : std::nullopt}));
  return rows[0].Flag("is_new");
}

StatusOr<uint64_t> PostgresAdmin::Drop(const std::string& catalog, bool force, Duration lock_wait,
                                       const CallLimits& caller, const std::string& origin) {
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      pool_.Run({.lock_timeout = lock_wait,
                 .caller = caller,
                 .origin = origin,
                 .locked_catalog = catalog},
                "SELECT artifact_bloom.drop_catalog($1, $2) AS held", {catalog, force}));
  return rows[0].Number("held");
}

StatusOr<bool> PostgresAdmin::EndFeed(const std::string& catalog, const CallLimits& caller) {
  AB_ASSIGN_OR_RETURN(const Rows rows,
                      pool_.Run({.lock_timeout = pool_.timeout(), .caller = caller},
                                "SELECT artifact_bloom.end_feed($1) AS was_fed", {catalog}));
  return rows[0].Flag("was_fed");
}

StatusOr<std::map<std::string, FeedSummary>> PostgresAdmin::ReadFeedSummaries(
    const CallLimits& caller) {
  AB_ASSIGN_OR_RETURN(const Rows rows,
                      pool_.Read(Lane::kRead, "SELECT * FROM artifact_bloom.feed_summaries()", {},
                                 {pool_.timeout(), caller}));
  std::map<std::string, FeedSummary> all;
  for (int i = 0; i < rows.size(); ++i) {
    const Row row = rows[i];
    all[std::string(row.Bytes("name"))] = {ToSeconds(row.Milliseconds("synced_at")),
                                           std::string(row.Bytes("problem")),
                                           row.Flag("is_abandoned")};
  }
  return all;
}

StatusOr<Duration> PostgresAdmin::AgreeOnRetention(std::optional<Duration> wanted,
                                                   const std::stop_token& stop) {
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      pool_.Read(Lane::kRead,
                 "SELECT (1000 * extract(epoch FROM retention))::bigint AS retention_ms, "
                 "has_function_privilege('artifact_bloom.set_retention'::regproc, 'EXECUTE') AS "
                 "may_set FROM artifact_bloom.settings",
                 {}, {pool_.timeout(), {.stop = stop}}));
  if (rows.size() == 0) return Unavailable("the schema is being restored");
  if (!wanted || !rows[0].Flag("may_set")) return rows[0].Milliseconds("retention_ms");
  AB_RETURN_IF_ERROR(pool_
                         .Run(Transaction::At(Timeouts::kShort, {.stop = stop}),
                              "SELECT artifact_bloom.set_retention($1)", {*wanted})
                         .status());
  return *wanted;
}

Status PostgresAdmin::Prune(Duration retention, const std::stop_token& stop) {
  AB_ASSIGN_OR_RETURN(
      const Rows rights,
      pool_.Read(Lane::kRead, "SELECT has_function_privilege($1::text, 'EXECUTE') AS may_prune",
                 {"artifact_bloom.prune(interval)"}, {pool_.timeout(), {.stop = stop}}));
  for (bool has_more = rights[0].Flag("may_prune"); has_more;) {
    AB_ASSIGN_OR_RETURN(const Rows rows,
                        pool_.Run({.lock_timeout = pool_.timeout(), .caller = {.stop = stop}},
                                  "SELECT artifact_bloom.prune($1) AS has_more", {retention}));
    has_more = rows[0].Flag("has_more");
  }
  return OkStatus();
}

StatusOr<std::vector<LockHolder>> PostgresAdmin::ReadLockHolders(const std::stop_token& stop) {
  AB_ASSIGN_OR_RETURN(const Rows rows,
                      pool_.Read(Lane::kRead, "SELECT * FROM artifact_bloom.lock_holders()", {},
                                 {pool_.timeout(), {.stop = stop}}));
  std::vector<LockHolder> holders;
  holders.reserve(rows.size());
  for (int i = 0; i < rows.size(); ++i) {
    holders.push_back({std::string(rows[i].Bytes("name")),
                       std::string(rows[i].Bytes("transaction")),
                       std::string(rows[i].Bytes("holder"))});
  }
  return holders;
}

StatusOr<std::map<std::string, CollectionCounts>> PostgresAdmin::ReadCollectionCounts(
    const CallLimits& caller) {
  AB_ASSIGN_OR_RETURN(const Rows rows,
                      pool_.Read(Lane::kRead,
                                 "SELECT states.* FROM artifact_bloom.check_schema($1), "
                                 "artifact_bloom.collection_states() states",
                                 {kSchemaVersion}, {pool_.timeout(), caller}));
  std::map<std::string, CollectionCounts> all;
  for (int i = 0; i < rows.size(); ++i) {
    const Row row = rows[i];
    CollectionCounts& counts = all[std::string(row.Bytes("name"))];
    counts = {.open_leases = row.Number("open_leases"),
              .oldest_lease_age = row.Milliseconds("oldest_lease_ms"),
              .retired = row.Number("retired"),
              .claimed = row.Number("claimed"),
              .lost = row.Number("lost"),
              .deleted_total = row.Number("deleted_total"),
              .succeeded_at_unix_s = ToSeconds(row.Milliseconds("succeeded_at")),
              .refusal = std::string(row.Bytes("refusal")),
              .claims_held_for = row.Milliseconds("held_ms"),
              .phase = std::string(row.Bytes("phase")),
              .run_age = row.Milliseconds("run_ms"),
              .task_age = row.Milliseconds("task_ms")};
    if (!row.IsNull("collector")) counts.collector = row.Bytes("collector");
  }
  return all;
}

StatusOr<uint64_t> PostgresAdmin::ReadSizeBytes(const CallLimits& caller) {
  AB_ASSIGN_OR_RETURN(const Rows rows,
                      pool_.Read(Lane::kRead, "SELECT artifact_bloom.schema_size() AS size", {},
                                 {pool_.timeout(), caller}));
  if (rows[0].IsNull("size")) return Unavailable("a table is locked");
  return rows[0].Number("size");
}

}  // namespace artifact_bloom
