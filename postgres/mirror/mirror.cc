#include "postgres/mirror/mirror.h"

#include "postgres/heads.h"
#include "postgres/mirror/reconcile.h"

namespace artifact_bloom {

StatusOr<std::vector<CatalogState>> PostgresMirror::ReadStates(
    const std::optional<std::vector<std::string>>& names) {
  return ReadCatalogStates(pool_, Lane::kPoll, names);
}

StatusOr<uint64_t> PostgresMirror::Seal(const std::string& catalog, Pace pace,
                                        const std::stop_token& stop) {
  Transaction how = Transaction::At(pace, {.stop = stop});
  // Long enough for another server's seal, or for the database to end a frozen server's.
  if (pace == Pace::kPatient) how.lock_timeout = 3 * pool_.timeout();
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      pool_.Run(how, "SELECT artifact_bloom.seal_to_version($1) AS version", {catalog}));
  return rows[0].Number("version");
}

Status PostgresMirror::Repair(const std::string& catalog, const std::stop_token& stop) {
  return Reconcile(pool_, catalog, {.only_if_dirty = true, .may_wait = false}, stop).status();
}

StatusOr<AuditResult> PostgresMirror::Audit(const std::string& catalog,
                                            const std::stop_token& stop) {
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      pool_.Run({.statement_timeout = 6 * pool_.timeout(), .caller = {.stop = stop}},
                "SELECT * FROM artifact_bloom.audit($1)", {catalog}));
  return AuditResult{rows[0].Number("sampled"), rows[0].Number("mismatches")};
}

}  // namespace artifact_bloom
