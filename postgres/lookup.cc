#include "postgres/lookup.h"

#include <algorithm>

#include "absl/container/flat_hash_set.h"
#include "postgres/schema/version.h"

namespace artifact_bloom {
namespace {

StatusOr<Answers> LookUpIn(Pool& pool, const LookupPin& pin, std::span<const Digest> digests,
                           const CallLimits& limits) {
  // PostgreSQL would sort them, several times more slowly.
  std::vector<Digest> distinct(digests.begin(), digests.end());
  SortUnique(distinct);
  // Enough for one read from a slow disk for each digest.
  const Duration timeout = pool.timeout() + (static_cast<int64_t>(digests.size()) * 200us);
  AB_ASSIGN_OR_RETURN(
      const Rows rows,
      pool.Read(Lane::kRead,
                "SELECT found.* FROM artifact_bloom.check_schema($8), "
                "artifact_bloom.check_identity($1, $9), "
                "artifact_bloom.lookup($1, $2, $3, $4, $5, $6, $7) found",
                {pin.catalog, pin.anchor ? Param(pin.anchor->version) : std::nullopt,
                 pin.anchor ? Param(pin.anchor->commit_id) : std::nullopt, pin.read_version,
                 pin.named_version, pin.named_commit_id, std::span<const Digest>(distinct),
                 kSchemaVersion, pin.catalog_identity},
                {timeout, limits}));
  const Row row = rows[0];
  if (row.IsNull("version"))
    return Because(Cause::kLostHistory,
                   Aborted("the database does not have the snapshot's version"));

  const std::span<const Digest> present = AsDigests(row.Bytes("present"));
  Answers answers{row.ToRevision(), std::vector<uint8_t>(digests.size(), 1)};
  if (present.size() == distinct.size()) return answers;
  const absl::flat_hash_set<Digest> found(present.begin(), present.end());
  for (size_t i = 0; i < digests.size(); ++i)
    answers.exists[i] = found.contains(digests[i]) ? 1 : 0;
  return answers;
}

}  // namespace

StatusOr<Answers> PostgresLookup::Lookup(const LookupPin& pin, std::span<const Digest> digests,
                                         const CallLimits& limits) {
  if (Replica* replica = pin.AllowsReplica() ? cluster_.NextReplica() : nullptr) {
    StatusOr<Answers> answers = LookUpIn(replica->pool(), pin, digests, limits);
    replica->NoteOutcome(answers.status());
    if (answers.ok()) return answers;
    AB_RETURN_IF_ERROR(limits.Check(Clock::Real().Now()));
  }
  return LookUpIn(cluster_.primary(), pin, digests, limits);
}

}  // namespace artifact_bloom
