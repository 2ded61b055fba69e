#include "postgres/heads.h"

#include "postgres/schema/scripts.h"

namespace artifact_bloom {
namespace {

Attachment AttachmentFromRow(const Row& row) {
  Attachment attachment{.table = std::string(row.Bytes("attached_table")),
                        .digest_sql = std::string(row.Bytes("digest_sql")),
                        .where_sql = std::string(row.Bytes("where_sql")),
                        .state = AttachmentState::kDirty,
                        .journal_pending = row.Flag("journal_pending"),
                        .flush_count = row.Number("flush_count"),
                        .skipped_rows = row.Number("skipped_rows"),
                        .dirty_reason = std::string(row.Bytes("dirty_reason")),
                        .blocker = std::string(row.Bytes("blocker")),
                        .can_maintain = row.Flag("can_maintain")};
  for (const auto state : {AttachmentState::kFilling, AttachmentState::kReady}) {
    if (row.Bytes("state") == NameOf(state)) attachment.state = state;
  }
  return attachment;
}

CatalogState StateFromRow(const Row& row) {
  const bool follows_store = !row.IsNull("awaits_sync") || !row.IsNull("state");
  return {{.name = std::string(row.Bytes("name")),
           .identity = row.Id("identity"),
           .normalization = KeyNormalizationNamed(row.Bytes("key_normalization")),
           .revision = row.ToRevision(),
           .live_count = row.Number("live_count"),
           .added_total = row.Number("added_total"),
           .no_op_count = row.Number("no_op_count"),
           .awaits_sync =
               row.IsNull("awaits_sync") ? std::nullopt : std::optional(row.Flag("awaits_sync")),
           .follows_store = follows_store,
           .is_collected = row.Flag("is_collected") && !follows_store,
           .is_restored = row.Flag("is_restored"),
           .checked_at_ms = row.Number("checked_ms"),
           .algorithm = Algorithm::Named(row.Bytes("algorithm")).value_or(kSha256)},
          row.IsNull("state") ? std::nullopt : std::optional(AttachmentFromRow(row))};
}

StatusOr<Rows> CallPoll(Pool& pool, Lane lane,
                        const std::optional<std::vector<std::string>>& names) {
  std::optional<std::string> list;
  if (names) {
    list = "";
    for (const std::string& name : *names) {
      if (CheckCatalogName(name).ok()) *list += Cat(list->empty() ? "\"" : ",\"", name, "\"");
    }
    list = Cat("{", *list, "}");
  }
  StatusOr<Rows> rows = pool.Read(lane, "SELECT * FROM artifact_bloom.poll($1, $2)",
                                  {kSchemaVersion, list}, {pool.timeout()});
  if (HasCause(rows.status(), Cause::kNoSchema)) {
    // An older schema lacks the function too.
    Status checked = pool.Read(lane, SchemaCheckScript().c_str(), {}, {pool.timeout()}).status();
    if (absl::IsFailedPrecondition(checked)) return checked;
  }
  return rows;
}

// Whether the state can change only together with the catalog's row. Whatever makes a catalog
// unreadable updates that row, but what makes it readable again may not.
bool DependsOnRowAlone(const CatalogState& state) {
  return !state.attachment && !state.head.awaits_sync.value_or(false) &&
         !(state.head.is_collected && state.head.is_restored);
}

// A restore gives the row another `xmin` or another table. A failover may give it the same ones for
// another commit.
std::string RowMarkOf(const Row& row) {
  return Cat(row.Bytes("row_writer"), row.Bytes("row_table"), row.Bytes("commit_id"));
}

// This stays the same only while no transaction that writes ends anywhere in the cluster.
std::string ClusterMarkOf(const Row& row) {
  return Cat(row.Bytes("seen_by"), row.Bytes("started_at"));
}

}  // namespace

StatusOr<std::vector<CatalogState>> PostgresHeadStore::ReadStates(
    const std::optional<std::vector<std::string>>& names) {
  AB_ASSIGN_OR_RETURN(const Rows rows, CallPoll(pool_, Lane::kPoll, names));
  std::vector<CatalogState> states;
  std::map<std::string, LastRead> reads;
  const MutexLock lock(mutex_);
  for (int i = 0; i < rows.size(); ++i) {
    const CatalogState& state = states.emplace_back(StateFromRow(rows[i]));
    std::string mark = DependsOnRowAlone(state) ? RowMarkOf(rows[i]) : ClusterMarkOf(rows[i]);
    const auto before = last_reads_.extract(state.head.name);
    const bool is_at_rest = !before.empty() && before.mapped().mark == mark;
    reads[state.head.name] = {state, std::move(mark), is_at_rest};
  }
  if (!names) last_reads_.clear();
  last_reads_.merge(reads);
  return states;
}

StatusOr<std::vector<CatalogState>> PostgresHeadStore::ReadStateForReaders(
    const std::string& name) {
  MutexLock lock(mutex_);
  const auto entry = last_reads_.find(name);
  const LastRead last = entry == last_reads_.end() ? LastRead() : entry->second;
  lock.Unlock();
  if (!last.is_at_rest) return ReadStates(std::vector{name});
  const bool reads_row = DependsOnRowAlone(last.state);
  const StatusOr<Rows> rows =
      reads_row ? pool_.Read(Lane::kPoll,
                             "SELECT xmin AS row_writer, tableoid AS row_table, commit_id "
                             "FROM artifact_bloom.catalogs WHERE name = $1",
                             {name}, {pool_.timeout()})
                : pool_.Read(Lane::kPoll,
                             "SELECT pg_catalog.pg_current_snapshot() AS seen_by, "
                             "pg_catalog.pg_postmaster_start_time() AS started_at",
                             {}, {pool_.timeout()});
  if (rows.ok() && rows->size() == 1 &&
      last.mark == (reads_row ? RowMarkOf((*rows)[0]) : ClusterMarkOf((*rows)[0]))) {
    return std::vector{last.state};
  }
  // For anything but an outage, the full read gives the better error.
  if (absl::IsUnavailable(rows.status()) && !HasCause(rows.status(), Cause::kNoSchema))
    return rows.status();
  return ReadStates(std::vector{name});
}

StatusOr<HeadSummary> PostgresHeadStore::ReadSummary() {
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

StatusOr<std::vector<CatalogState>> ReadCatalogStates(
    Pool& pool, Lane lane, const std::optional<std::vector<std::string>>& names) {
  AB_ASSIGN_OR_RETURN(const Rows rows, CallPoll(pool, lane, names));
  std::vector<CatalogState> states;
  states.reserve(rows.size());
  for (int i = 0; i < rows.size(); ++i) states.push_back(StateFromRow(rows[i]));
  return states;
}

StatusOr<CatalogState> ReadCatalogState(Pool& pool, const std::string& catalog) {
  AB_ASSIGN_OR_RETURN(auto states, ReadCatalogStates(pool, Lane::kRead, std::vector{catalog}));
  if (states.empty()) return UnknownCatalog(catalog);
  return std::move(states.front());
}

}  // namespace artifact_bloom
