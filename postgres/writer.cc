#include "postgres/writer.h"

#include <utility>

#include "src/util/random.h"

namespace artifact_bloom {
namespace {

WriteResult ResultFromRow(const Row& row) {
  return {row.ToRevision(), row.Number("added"), row.Number("removed")};
}

const char* PurposeOf(ImportPlan::Mode mode) {
  if (mode == ImportPlan::Mode::kReplace) return "replace";
  return mode == ImportPlan::Mode::kAdd ? "add" : "remove";
}

}  // namespace

StatusOr<WriteResult> UpdateCatalog(Pool& pool, const std::string& catalog,
                                    std::span<const Digest> add, std::span<const Digest> remove,
                                    const CallLimits& caller) {
  AB_ASSIGN_OR_RETURN(const Rows rows,
                      pool.Write(Lane::kSlow, "SELECT * FROM artifact_bloom.update($1, $2, $3)",
                                 {catalog, add, remove}, caller));
  return ResultFromRow(rows[0]);
}

Import::Import(Pool& pool, ImportPlan plan, CallLimits caller)
    : pool_(pool), plan_(std::move(plan)), caller_(std::move(caller)), id_(SecretRandom() >> 1) {}

// Pruning removes what this fails to.
Import::~Import() {
  if (!has_leftovers_) return;
  pool_
      .Write(Lane::kSlow, "SELECT artifact_bloom.discard_import($1)", {id_},
             {.deadline = Clock::Real().Now() + pool_.timeout()})
      .status()
      .IgnoreError();
}

Status Import::Stage(std::span<const Digest> digests) {
  constexpr size_t kChunkDigests = 16'384;
  buffer_.insert(buffer_.end(), digests.begin(), digests.end());
  return buffer_.size() >= kChunkDigests ? Flush() : OkStatus();
}

Status Import::Flush() {
  if (buffer_.empty()) return OkStatus();
  has_leftovers_ = true;
  AB_RETURN_IF_ERROR(pool_
                         .Write(Lane::kSlow, "SELECT artifact_bloom.stage_import($1, $2, $3)",
                                {id_, PurposeOf(plan_.mode), std::span<const Digest>(buffer_)},
                                caller_)
                         .status());
  staged_ += buffer_.size();
  buffer_.clear();
  return OkStatus();
}

StatusOr<WriteResult> Import::Apply() {
  AB_RETURN_IF_ERROR(Flush());
  const bool replaces = plan_.mode == ImportPlan::Mode::kReplace;
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      pool_.Write(Lane::kSlow,
                  "SELECT * FROM artifact_bloom.apply_import($1, $2, $3, $4, $5, $6, $7)",
                  {plan_.catalog, id_, staged_, replaces ? Param(plan_.base.version) : std::nullopt,
                   plan_.base.commit_id, plan_.dry_run, plan_.force},
                  caller_));
  has_leftovers_ = false;
  WriteResult result = ResultFromRow(rows[0]);
  result.warning = rows[0].Bytes("warning");
  return result;
}

}  // namespace artifact_bloom
