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
                        .flush_count = row.Number("seal_count"),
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
           .repeat_count = row.Number("repeat_count"),
           .awaits_sync =
               row.IsNull("awaits_sync") ? std::nullopt : std::optional(row.Flag("awaits_sync")),
           .follows_store = follows_store,
           .is_collected = row.Flag("is_collected") && !follows_store,
           .is_restored = row.Flag("is_restored"),
           .checked_at_ms = row.Number("checked_ms")},
          row.IsNull("state") ? std::nullopt : std::optional(AttachmentFromRow(row))};
}

}  // namespace

StatusOr<std::vector<CatalogState>> ReadCatalogStates(
    Pool& pool, Lane lane, const std::optional<std::vector<std::string>>& names) {
  std::optional<std::string> list;
  if (names) {
    list = "";
    for (const std::string& name : *names) {
      if (CheckCatalogName(name).ok()) *list += Cat(list->empty() ? "\"" : ",\"", name, "\"");
    }
    list = Cat("{", *list, "}");
  }
  const StatusOr<Rows> rows = pool.Read(lane, "SELECT * FROM artifact_bloom.poll($1, $2)",
                                        {kSchemaVersion, list}, {pool.timeout()});
  if (HasCause(rows.status(), Cause::kNoSchema)) {
    // An older schema lacks the function too.
    Status checked = pool.Read(lane, SchemaCheckScript().c_str(), {}, {pool.timeout()}).status();
    if (absl::IsFailedPrecondition(checked)) return checked;
  }
  AB_RETURN_IF_ERROR(rows.status());
  std::vector<CatalogState> states;
  states.reserve(rows->size());
  for (int i = 0; i < rows->size(); ++i) states.push_back(StateFromRow((*rows)[i]));
  return states;
}

StatusOr<CatalogState> ReadCatalogState(Pool& pool, const std::string& catalog) {
  AB_ASSIGN_OR_RETURN(auto states, ReadCatalogStates(pool, Lane::kRead, std::vector{catalog}));
  if (states.empty()) return UnknownCatalog(catalog);
  return std::move(states.front());
}

}  // namespace artifact_bloom
