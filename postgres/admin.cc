#include "postgres/admin.h"

namespace artifact_bloom {

StatusOr<bool> PostgresAdmin::Create(const std::string& catalog,
                                     std::optional<KeyNormalization> normalization,
                                     const CallLimits& caller) {
  AB_ASSIGN_OR_RETURN(const Rows rows,
                      pool_.Run({.lock_timeout = pool_.timeout(), .caller = caller},
                                "SELECT artifact_bloom.ensure_catalog($1, $2) AS is_new",
                                {catalog, normalization ? Param(std::string(NameOf(*normalization)))
                                                        : std::nullopt}));
  return rows[0].Flag("is_new");
}

StatusOr<uint64_t> PostgresAdmin::Drop(const std::string& catalog, bool force, Duration lock_wait,
                                       const CallLimits& caller) {
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      pool_.Run({.lock_timeout = lock_wait, .caller = caller},
                "SELECT artifact_bloom.drop_catalog($1, $2) AS held", {catalog, force}));
  return rows[0].Number("held");
}

Status PostgresAdmin::Prune(Duration retention, const std::stop_token& stop) {
  AB_ASSIGN_OR_RETURN(
      const Rows rights,
      pool_.Read(Lane::kRead, "SELECT has_function_privilege($1::text, 'EXECUTE') AS may_prune",
                 {"artifact_bloom.prune(interval)"}, {pool_.timeout(), {.stop = stop}}));
  const std::string interval = Cat(retention / 1ms, " milliseconds");
  for (bool has_more = rights[0].Flag("may_prune"); has_more;) {
    AB_ASSIGN_OR_RETURN(const Rows rows,
                        pool_.Run({.lock_timeout = pool_.timeout(), .caller = {.stop = stop}},
                                  "SELECT artifact_bloom.prune($1) AS has_more", {interval}));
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

}  // namespace artifact_bloom
