#include "postgres/writer.h"

#include "absl/strings/str_join.h"
#include "postgres/heads.h"

namespace artifact_bloom {
namespace {

const char* PurposeOf(ImportMode mode) {
  if (mode == ImportMode::kReplace) return "replace";
  return mode == ImportMode::kAdd ? "add" : "remove";
}

}  // namespace

StatusOr<CatalogState> PostgresWriter::ReadState(const std::string& catalog) {
  return ReadCatalogState(pool_, catalog);
}

StatusOr<std::vector<Totals>> PostgresWriter::Apply(const std::string& catalog,
                                                    const UpdateGroup& group, Pace pace,
                                                    const CallLimits& caller) {
  std::vector<Digest> digests;
  std::vector<size_t> sizes;
  for (const Update& update : group.updates) {
    for (const std::span<const Digest> part : {update.add, update.remove}) {
      digests.insert(digests.end(), part.begin(), part.end());
      sizes.push_back(part.size());
    }
  }
  Transaction how = Transaction::At(pace, caller);
  how.may_commit = group.may_commit;
  AB_ASSIGN_OR_RETURN(const Rows rows,
                      pool_.Run(how, "SELECT * FROM artifact_bloom.update_group($1, $2, $3, $4)",
                                {catalog, std::span<const Digest>(digests),
                                 Cat("{", absl::StrJoin(sizes, ","), "}"), group.catalog_id}));
  std::vector<Totals> heads;
  heads.reserve(rows.size());
  for (int i = 0; i < rows.size(); ++i) heads.push_back(rows[i].ToTotals());
  return heads;
}

Status PostgresWriter::Stage(const ImportPlan& plan, std::span<const Digest> digests,
                             const CallLimits& caller) {
  return pool_
      .Run({.lane = Lane::kBriefWrite, .caller = caller},
           "SELECT artifact_bloom.stage_import($1, $2, $3)",
           {plan.id, PurposeOf(plan.mode), digests})
      .status();
}

StatusOr<WriteResult> PostgresWriter::Commit(const ImportPlan& plan, const ImportCommit& commit,
                                             const CallLimits& caller) {
  const bool replaces = plan.mode == ImportMode::kReplace;
  const Revision& base = plan.base.revision;
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      pool_.Run(
          {.lock_timeout = commit.lock_wait, .caller = caller, .may_commit = commit.may_commit},
          "SELECT * FROM artifact_bloom.commit_import($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)",
          {plan.catalog, plan.id, commit.staged_count,
           replaces ? Param(base.version) : std::nullopt, base.commit_id, plan.base.repeat_count,
           plan.dry_run, plan.force, plan.catalog_id, plan.most_removed_percent}));
  const Row row = rows[0];
  return WriteResult{row.ToRevision(), row.Number("added"), row.Number("removed"),
                     std::string(row.Bytes("warning"))};
}

void PostgresWriter::Discard(const ImportPlan& plan) {
  pool_
      .Run({.lane = Lane::kBriefWrite,
            .caller = {.deadline = Clock::Real().Now() + pool_.timeout()}},
           "SELECT artifact_bloom.discard_import($1)", {plan.id})
      .status()
      .IgnoreError();
}

}  // namespace artifact_bloom
