#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "src/catalog/revision.h"
#include "src/digest/key.h"

namespace artifact_bloom {

// A revision, and the counts that it has.
struct Totals {
  Revision revision;
  uint64_t live_count = 0;
  // Additions over all versions. A difference of two says how much there is to follow.
  uint64_t added_total = 0;

  uint64_t removed_total() const { return added_total - live_count; }
};

// The newest state of one catalog, from one database snapshot.
struct CatalogHead {
  std::string name;
  // Tells a catalog from an earlier one of the same name.
  uint64_t id = 0;
  KeyNormalization normalization = KeyNormalization::kNone;
  Revision revision;
  uint64_t live_count = 0;
  uint64_t added_total = 0;
  // The writes so far that named a digest without changing it. They make no version.
  uint64_t repeat_count = 0;
  // Set if it has a feed: whether no sync has filled it yet.
  std::optional<bool> awaits_sync;
};

}  // namespace artifact_bloom
