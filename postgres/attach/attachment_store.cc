#include "postgres/attach/attachment_store.h"

#include "postgres/attach/reconcile.h"

namespace artifact_bloom {

StatusOr<uint64_t> PostgresAttachmentStore::Flush(const std::string& catalog, Timeouts timeouts,
                                                  const std::stop_token& stop) {
  Transaction how = Transaction::At(timeouts, {.stop = stop});
  // Long enough for another server's flush, or for the database to end a frozen server's.
  if (timeouts == Timeouts::kLong) how.lock_timeout = 3 * pool_.timeout();
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      pool_.Run(how, "SELECT artifact_bloom.flush_to_version($1) AS version", {catalog}));
  return rows[0].Number("version");
}

Status PostgresAttachmentStore::Repair(const std::string& catalog, const std::stop_token& stop) {
  return Reconcile(pool_, catalog, {.only_if_dirty = true, .may_wait = false}, stop).status();
}

StatusOr<AuditResult> PostgresAttachmentStore::Audit(const std::string& catalog,
                                                     const std::stop_token& stop) {
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      pool_.Run({.statement_timeout = 6 * pool_.timeout(), .caller = {.stop = stop}},
                "SELECT * FROM artifact_bloom.audit($1)", {catalog}));
  return AuditResult{rows[0].Number("sampled"), rows[0].Number("mismatches")};
}

}  // namespace artifact_bloom
