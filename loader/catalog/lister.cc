#include "loader/catalog/lister.h"

namespace artifact_bloom {

StatusOr<LivePage> PostgresLister::ListLive(const PageRequest& request, const CallLimits& caller) {
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      ReadPage("SELECT * FROM artifact_bloom.list_live($1, $2, $3, $4, $5)", request, caller));
  return LivePage{rows[0].Number("live_count"), rows[0].Digests("digests")};
}

StatusOr<std::vector<VersionPart>> PostgresLister::ListChanges(const PageRequest& request,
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

StatusOr<Rows> PostgresLister::ReadPage(const char* sql, const PageRequest& request,
                                        const CallLimits& caller) {
  return pool_.Run({.lock_timeout = pool_.timeout(), .caller = caller, .is_read_only = true}, sql,
                   {request.catalog, request.revision.version, request.revision.commit_id,
                    "\\x" + (request.after ? request.after->Hex() : ""), request.most_digests});
}

}  // namespace artifact_bloom
