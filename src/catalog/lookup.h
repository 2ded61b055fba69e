#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/catalog/revision.h"
#include "src/digest/digest.h"
#include "src/util/time.h"

namespace artifact_bloom {

// What a lookup reads and what it checks, all in one database snapshot.
struct LookupPin {
  std::string catalog;
  // The newest revision of the snapshot that filtered the request. Cause::kLostHistory if it is
  // gone.
  std::optional<Revision> anchor;
  // Unset: the primary's head. OUT_OF_RANGE if it is pruned.
  std::optional<uint64_t> read_version;
  // The version that the caller named. FAILED_PRECONDITION if it is beyond the head.
  std::optional<uint64_t> named_version;
  // FAILED_PRECONDITION if `named_version` has another commit id.
  std::optional<CommitId> named_commit_id;

  // A replica that has the anchor answers for it exactly. Only the primary knows which history a
  // caller's version belongs to.
  bool AllowsReplica() const { return anchor.has_value() && !named_version.has_value(); }

  friend bool operator==(const LookupPin&, const LookupPin&) = default;
};

struct Answers {
  Revision revision;
  // 1 or 0 for each digest asked for, in order.
  std::vector<uint8_t> exists;
};

class ExactLookup {
 public:
  virtual ~ExactLookup() = default;
  // Thread-safe; blocks. `digests` may be empty and may hold repeats.
  virtual StatusOr<Answers> Lookup(const LookupPin& pin, std::span<const Digest> digests,
                                   const CallLimits& limits) = 0;
};

}  // namespace artifact_bloom
