#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string_view>

#include "src/util/time.h"

namespace artifact_bloom {

using CommitId = std::array<uint8_t, 16>;

// One version of one history. A restore or a failover reuses numbers, but never a commit id.
struct Revision {
  uint64_t version = 0;
  CommitId commit_id{};

  friend auto operator<=>(const Revision&, const Revision&) = default;
};

StatusOr<CommitId> CommitIdFromBytes(std::string_view bytes);
StatusOr<CommitId> CommitIdFromHex(std::string_view hex);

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
// The UNAVAILABLE error for a write that waited in vain.
Status StayedLocked(std::string_view name, Duration wait);

}  // namespace artifact_bloom
