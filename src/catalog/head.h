#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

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

// The last write that a catalog is known to have had, be it a no-op.
struct LastWrite {
  Revision revision;
  uint64_t no_op_count = 0;

  friend auto operator<=>(const LastWrite&, const LastWrite&) = default;
};

// The newest state of one catalog, from one database snapshot.
struct CatalogHead {
  std::string name;
  // Tells a catalog from every other that has had its name, also across a restore.
  RandomId identity{};
  KeyNormalization normalization = KeyNormalization::kNone;
  Revision revision;
  uint64_t live_count = 0;
  uint64_t added_total = 0;
  // How many no-op writes there have been: writes that named a digest without changing it, and so
  // made no version. The protos call this `repeat_count`.
  uint64_t no_op_count = 0;
  // Unset unless the catalog has a feed. It is true until the first sync has filled the catalog.
  std::optional<bool> awaits_sync;
  // Whether it is attached or fed, so that its store decides what is deleted.
  bool follows_store = false;
  // Whether it has ever had a lease or a collection, and does not follow its store.
  bool is_collected = false;
  // Whether the database knows it to be restored, and when it last was made to agree with its
  // store.
  bool is_restored = false;
  uint64_t checked_at_ms = 0;
  Algorithm algorithm;
};

// Tells cheaply which of many catalogs have not changed. No two versions have the same commit id,
// so a catalog whose last known commit id is listed here is still at that version.
struct HeadSummary {
  uint64_t catalog_count = 0;
  // Of the heads, in no order. Catalogs that are attached, await their first sync or were restored
  // are left out, since their state can change without a version.
  std::vector<CommitId> commit_ids;
};

}  // namespace artifact_bloom
