#include "loader/catalog/change_log.h"

#include "loader/catalog/scan.h"
#include "postgres/mirror/reconcile.h"
#include "postgres/schema/scripts.h"

namespace artifact_bloom {
namespace {

CatalogHead HeadFromRow(const Row& row) {
  CatalogHead head{.name = std::string(row.Bytes("name")),
                   .normalization = KeyNormalizationNamed(row.Bytes("key_normalization")),
                   .revision = row.ToRevision(),
                   .live_count = row.Number("live_count"),
                   .added_total = row.Number("added_total"),
                   .can_maintain = row.Flag("can_maintain")};
  if (row.IsNull("state")) return head;
  Attachment& attachment =
      head.attachment.emplace(Attachment{.table = std::string(row.Bytes("attached_table")),
                                         .state = AttachmentState::kDirty,
                                         .journal_pending = row.Flag("journal_pending"),
                                         .seal_count = row.Number("seal_count"),
                                         .skipped_rows = row.Number("skipped_rows"),
                                         .blocker = std::string(row.Bytes("blocker"))});
  for (const auto state : {AttachmentState::kFilling, AttachmentState::kReady}) {
    if (row.Bytes("state") == NameOf(state)) attachment.state = state;
  }
  return head;
}

StatusOr<std::vector<CatalogHead>> HeadsOf(Pool& pool, Lane lane,
                                           const std::optional<std::vector<std::string>>& names) {
  std::optional<std::string> list;
  if (names) {
    list = "";
    for (const std::string& name : *names) {
      if (CheckCatalogName(name).ok()) *list += name + ",";
    }
  }
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      pool.Read(lane, "SELECT * FROM artifact_bloom.heads($1, string_to_array($2, ','))",
                {kSchemaVersion, list}, {pool.timeout()}));
  std::vector<CatalogHead> heads;
  heads.reserve(rows.size());
  for (int i = 0; i < rows.size(); ++i) heads.push_back(HeadFromRow(rows[i]));
  return heads;
}

}  // namespace

StatusOr<std::vector<CatalogHead>> PostgresSource::ReadHeads(
    const std::optional<std::vector<std::string>>& names) {
  return HeadsOf(cluster_.primary(), Lane::kPoll, names);
}

StatusOr<CatalogHead> PostgresSource::ReadHead(const std::string& catalog) {
  AB_ASSIGN_OR_RETURN(auto heads, HeadsOf(cluster_.primary(), Lane::kRead, std::vector{catalog}));
  if (heads.empty()) return UnknownCatalog(catalog);
  return std::move(heads.front());
}

StatusOr<Changes> PostgresSource::ReadChanges(const std::string& catalog, const Revision& since,
                                              uint64_t limit, const std::stop_token& stop) {
  Pool& pool = cluster_.primary();
  AB_ASSIGN_OR_RETURN(const Rows rows,
                      pool.Read(Lane::kRead, "SELECT * FROM artifact_bloom.changes($1, $2, $3, $4)",
                                {catalog, since.version, since.commit_id, limit},
                                {6 * pool.timeout(), {.stop = stop}}));
  const Row row = rows[0];
  const std::span<const Digest> added = AsDigests(row.Bytes("added"));
  return Changes{row.ToRevision(),
                 row.Number("live_count"),
                 row.Number("added_total"),
                 {added.begin(), added.end()}};
}

Status PostgresSource::Scan(const std::string& catalog, ScanSink& sink,
                            const std::stop_token& stop) {
  if (Replica* replica = cluster_.NextReplica()) {
    Status scanned = ScanReplica(*replica, catalog, sink, stop);
    if (scanned.ok() || stop.stop_requested()) return scanned;
  }
  return ScanOn(cluster_.primary(), catalog, std::nullopt, scan_connections_, sink, stop);
}

// Only once it has the primary's head: a replica far behind, or on another history, would give a
// filter that cannot catch up.
Status PostgresSource::ScanReplica(Replica& replica, const std::string& catalog, ScanSink& sink,
                                   const std::stop_token& stop) {
  AB_ASSIGN_OR_RETURN(const CatalogHead head, ReadHead(catalog));
  for (int attempt = 1;; ++attempt) {
    Status scanned = ScanOn(replica.pool(), catalog, head.revision, scan_connections_, sink, stop);
    replica.NoteOutcome(scanned);
    if (!absl::IsAborted(scanned) || attempt == 5 || !SleepFor(50ms, stop)) return scanned;
  }
}

StatusOr<CatalogHead> PostgresSource::Seal(const std::string& catalog,
                                           const std::stop_token& stop) {
  AB_RETURN_IF_ERROR(
      cluster_.primary()
          .Write(Lane::kRead, "SELECT artifact_bloom.seal($1)", {catalog}, {.stop = stop})
          .status());
  return ReadHead(catalog);
}

Status PostgresSource::Repair(const std::string& catalog, const std::stop_token& stop) {
  return Reconcile(cluster_.primary(), catalog, {.only_if_dirty = true, .may_wait = false}, stop)
      .status();
}

Status PostgresSource::Prune(Duration retention, const std::stop_token& stop) {
  const std::string interval = Cat(retention / 1ms, " milliseconds");
  while (true) {
    AB_ASSIGN_OR_RETURN(
        const Rows rows,
        cluster_.primary().Write(Lane::kSlow, "SELECT artifact_bloom.prune($1) AS has_more",
                                 {interval}, {.stop = stop}));
    if (!rows[0].Flag("has_more")) return OkStatus();
  }
}

}  // namespace artifact_bloom
