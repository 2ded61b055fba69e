#include "postgres/history_reader.h"

namespace artifact_bloom {

StatusOr<LivePage> PostgresHistoryReader::ListLive(const PageRequest& request,
                                                   const CallLimits& caller) {
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      ReadPage("SELECT * FROM artifact_bloom.list_live($1, $2, $3, $4, $5)", request, caller));
  return LivePage{rows[0].Number("live_count"), rows[0].Digests("digests")};
}

StatusOr<std::vector<VersionPart>> PostgresHistoryReader::ListChanges(const PageRequest& request,
                                                                      const CallLimits& caller) {
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      ReadPage("SELECT * FROM artifact_bloom.list_changes($1, $2, $3, $4, $5)", request, caller));
  std::vector<VersionPart> parts;
  parts.reserve(rows.size());
  for (int i = 0; i < rows.size(); ++i) {
    const Row row = rows[i];
    parts.push_back({row.ToRevision(), row.Number("change_count"), row.Flag("is_head"),
                     row.Digests("added"), row.Digests("removed")});
  }
  return parts;
}

StatusOr<std::vector<LogEntry>> PostgresHistoryReader::ReadLog(const std::string& catalog,
                                                               uint64_t below, uint64_t most,
                                                               const CallLimits& caller) {
  AB_ASSIGN_OR_RETURN(const Rows rows,
                      pool_.Read(Lane::kSlow, "SELECT * FROM artifact_bloom.read_log($1, $2, $3)",
                                 {catalog, below, most}, {pool_.timeout(), caller}));
  std::vector<LogEntry> entries(rows.size());
  for (int i = 0; i < rows.size(); ++i) {
    const Row row = rows[i];
    entries[i] = {.made_at_unix_s = ToSeconds(row.Milliseconds("made_at")),
                  .live_count = row.Number("live_count"),
                  .origin = std::string(row.Bytes("origin"))};
    if (!row.IsNull("version")) entries[i].revision = row.ToRevision();
    if (row.IsNull("added")) continue;
    entries[i].added = row.Number("added");
    entries[i].removed = row.Number("removed");
  }
  return entries;
}

StatusOr<Rows> PostgresHistoryReader::ReadPage(const char* sql, const PageRequest& request,
                                               const CallLimits& caller) {
  return pool_.Run({.lock_timeout = pool_.timeout(), .caller = caller, .is_read_only = true}, sql,
                   {request.catalog, request.revision.version, request.revision.commit_id,
                    "\\x" + (request.after ? request.after->Hex() : ""), request.most_digests});
}

}  // namespace artifact_bloom
