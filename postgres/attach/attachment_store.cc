#include "postgres/attach/attachment_store.h"

#include "postgres/attach/reconcile.h"
#include "postgres/heads.h"
#include "postgres/schema/scripts.h"

namespace artifact_bloom {

StatusOr<std::vector<CatalogState>> PostgresAttachmentStore::ReadStates(
    const std::optional<std::vector<std::string>>& names) {
  // Each `latest` read waits for this, and mostly asks about one catalog that is at rest.
  MutexLock lock(mutex_);
  const auto last =
      names && names->size() == 1 ? last_heads_.find(names->front()) : last_heads_.end();
  const auto resting = last != last_heads_.end() && last->second.is_at_rest
                           ? std::optional(last->second.head)
                           : std::nullopt;
  lock.Unlock();
  if (resting) {
    AB_ASSIGN_OR_RETURN(const bool is_unchanged, IsStillAt(*resting));
    if (is_unchanged) return std::vector<CatalogState>{{*resting}};
  }
  AB_ASSIGN_OR_RETURN(std::vector<CatalogState> states,
                      ReadCatalogStates(pool_, Lane::kPoll, names));
  Remember(states, /*are_all=*/!names);
  return states;
}

StatusOr<HeadSummary> PostgresAttachmentStore::ReadSummary() {
  AB_ASSIGN_OR_RETURN(const Rows rows,
                      pool_.Read(Lane::kPoll, "SELECT * FROM artifact_bloom.summarize_heads($1)",
                                 {kSchemaVersion}, {pool_.timeout()}));
  const std::string_view packed = rows[0].Bytes("commit_ids");
  HeadSummary summary{rows[0].Number("catalog_count"),
                      std::vector<CommitId>(packed.size() / sizeof(CommitId))};
  std::ranges::copy(packed.substr(0, std::span(summary.commit_ids).size_bytes()),
                    reinterpret_cast<char*>(summary.commit_ids.data()));
  return summary;
}

// This is one plain statement, where the function `poll` runs several. It need not look
// for a restore in progress, since a commit id stands for the same digests wherever it is found. It
// must compare every field of the head that can change without a new version.
StatusOr<bool> PostgresAttachmentStore::IsStillAt(const CatalogHead& head) {
  const StatusOr<Rows> rows = pool_.Read(
      Lane::kPoll,
      "SELECT FROM artifact_bloom.catalogs c, artifact_bloom.schema_version s "
      "WHERE c.name = $1 AND c.identity = $2 AND c.commit_id = $3 AND c.repeat_count = $4 "
      "AND $5 BETWEEN s.oldest_compatible AND s.version "
      "AND NOT EXISTS (SELECT FROM artifact_bloom.attachments WHERE catalog = c.name) "
      "AND (SELECT awaits_sync FROM artifact_bloom.feeds WHERE catalog_id = c.id) "
      "IS NOT DISTINCT FROM $6 "
      "AND ($6 IS NULL AND EXISTS (SELECT FROM artifact_bloom.collections WHERE catalog_id = "
      "c.id)) = $7 "
      "AND EXISTS (SELECT FROM artifact_bloom.restore_checks k WHERE k.catalog_id = c.id "
      "AND (k.table_oid = k.tableoid AND k.writer = k.xmin) <> $8 "
      "AND (1000 * extract(epoch FROM k.checked_at))::bigint = $9)",
      {head.name, head.identity, head.revision.commit_id, head.repeat_count, kSchemaVersion,
       head.awaits_sync ? Param(*head.awaits_sync) : std::nullopt, head.is_collected,
       head.is_restored, head.checked_at_ms},
      {pool_.timeout()});
  if (rows.ok()) return rows->size() == 1;
  // For anything but an outage, the full read gives the better error.
  if (absl::IsUnavailable(rows.status()) && !HasCause(rows.status(), Cause::kNoSchema))
    return rows.status();
  return false;
}

void PostgresAttachmentStore::Remember(std::span<const CatalogState> states, bool are_all) {
  const MutexLock lock(mutex_);
  std::map<std::string, LastHead> seen;
  for (const auto& [head, attachment] : states) {
    const auto before = last_heads_.extract(head.name);
    if (attachment) continue;
    seen[head.name] = {head, !before.empty() && before.mapped().head.revision == head.revision};
  }
  if (are_all) last_heads_.clear();
  last_heads_.merge(seen);
}

StatusOr<uint64_t> PostgresAttachmentStore::Flush(const std::string& catalog, Timeouts timeouts,
                                                  const std::stop_token& stop) {
  Transaction how = Transaction::At(timeouts, {.stop = stop});
  // Long enough for another server's flush, or for the database to end a frozen server's.
  if (timeouts == Timeouts::kLong) how.lock_timeout = 3 * pool_.timeout();
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      pool_.Run(how, "SELECT artifact_bloom.seal_to_version($1) AS version", {catalog}));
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
