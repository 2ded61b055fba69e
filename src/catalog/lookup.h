#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/catalog/revision.h"
#include "src/digest/algorithm.h"
#include "src/util/time.h"

namespace artifact_bloom {

// Says at which version a lookup reads, and what it must confirm. The database does both in one
// statement, so that they hold together (invariant 5).
struct LookupPin {
  std::string catalog;
  // The head of the snapshot whose filter has answered the request's other digests. If the database
  // no longer has that revision, the lookup fails with Cause::kLostHistory.
  std::optional<Revision> anchor;
  // The version to read, or unset for the primary's head. One that is pruned gives OUT_OF_RANGE.
  std::optional<uint64_t> read_version;
  // The version that the caller named. FAILED_PRECONDITION if it is beyond the head.
  std::optional<uint64_t> named_version;
  // FAILED_PRECONDITION if `named_version` has another commit id.
  std::optional<CommitId> named_commit_id;
  // Cause::kRemade if the catalog has another identity. An anchor implies one already.
  std::optional<RandomId> catalog_identity;

  // A replica that has the anchor answers for it exactly. Only the primary knows which history a
  // caller's version belongs to.
  bool AllowsReplica() const { return anchor.has_value() && !named_version.has_value(); }

  friend bool operator==(const LookupPin&, const LookupPin&) = default;
};

struct Answers {
  Revision revision;
  // 1 or 0 for each digest asked for, in order.
  std::vector<uint8_t> exists;
  // The catalog's size at that revision. It may be unset unless the query needed it.
  std::optional<uint64_t> live_count;
  // The catalog's. ExistenceService sets it.
  Algorithm algorithm;
};

// Asks the database which of some digests are live. It settles what memory and the digest file
// cannot.
class ExactLookup {
 public:
  virtual ~ExactLookup() = default;
  // Thread-safe; blocks. `digests` may be empty and may hold duplicates.
  virtual StatusOr<Answers> Lookup(const LookupPin& pin, std::span<const Digest> digests,
                                   const CallLimits& limits) = 0;
};

}  // namespace artifact_bloom
