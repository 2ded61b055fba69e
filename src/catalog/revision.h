#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string_view>

#include "src/util/random.h"
#include "src/util/time.h"

namespace artifact_bloom {

using CommitId = RandomId;

// A version's number together with its commit id. After a restore or a failover, the same number
// may be given to another state of the catalog, but the same commit id never is (invariant 2).
struct Revision {
  uint64_t version = 0;
  CommitId commit_id{};

  friend auto operator<=>(const Revision&, const Revision&) = default;
};

// `what` names the id in the error, as in "a lease id".
StatusOr<RandomId> IdFromBytes(std::string_view what, std::string_view bytes);
// The same, but empty bytes are no id.
StatusOr<std::optional<RandomId>> OptionalIdFromBytes(std::string_view what,
                                                      std::string_view bytes);
StatusOr<RandomId> IdFromHex(std::string_view hex);

inline StatusOr<CommitId> CommitIdFromBytes(std::string_view bytes) {
  return IdFromBytes("a commit id", bytes);
}

inline constexpr std::string_view kDefaultCatalog = "default";

inline std::string CatalogOrDefault(const std::string& name) {
  return name.empty() ? std::string(kDefaultCatalog) : name;
}

// Names match [a-z0-9][a-z0-9._-]{0,62}, so they are safe in file names, labels and logs.
Status CheckCatalogName(std::string_view name);
// The NOT_FOUND error for a catalog.
Status UnknownCatalog(std::string_view name);
// The UNAVAILABLE error for a read of a catalog that its feed has yet to fill.
Status AwaitsFirstSync(std::string_view name);
// The UNAVAILABLE error in place of "present" from a collected catalog that was restored.
Status MayNameDeletedBlobs(std::string_view name);
// The UNAVAILABLE error for a write that waited in vain.
Status StayedLocked(std::string_view name, Duration wait);
// The FAILED_PRECONDITION error for a call that names the identity of an earlier catalog.
Status HasAnotherIdentity(std::string_view name);
// The ABORTED error, with Cause::kLeaseLost.
Status LeaseLost(std::string_view cause);

}  // namespace artifact_bloom
