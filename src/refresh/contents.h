#pragma once

#include <memory>
#include <optional>

#include "src/catalog/change_log.h"
#include "src/refresh/options.h"
#include "src/snapshot/snapshot.h"

namespace artifact_bloom {

// What a snapshot is made from, in the form to which changes are applied. A load makes it, and a
// follower keeps it up to date. A copy is cheap, and independent of the original.
struct Contents {
  // The changes to read next, up to `until` or else the primary's head, but at most `most`.
  ChangeRange RangeTo(const std::optional<Revision>& until, uint64_t most,
                      const ServingOptions& options) const;
  // Whether a read of `RangeTo(…, quick_changes)` has shown that a job must read them instead.
  bool AreTooMany(const StatusOr<Changes>& changes) const;
  void Apply(const Changes& changes, const ServingOptions& options);

  std::shared_ptr<const Filter> base;
  DeltaWriter delta;
  std::shared_ptr<const ExactSet> exact;
  std::optional<SavedFile> saved;
  uint64_t oldest_version = 0;
  Totals head;
  // A load finds its catalog by name, so the first range after it also checks this identity
  // (invariant 9). Each later one starts at a commit id that was confirmed for the catalog.
  std::optional<RandomId> unconfirmed_identity;
};

}  // namespace artifact_bloom
