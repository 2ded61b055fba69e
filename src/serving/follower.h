#pragma once

#include <memory>
#include <string>

#include "src/serving/context.h"
#include "src/snapshot/snapshot.h"

namespace artifact_bloom {

// Carries one base filter forward through a catalog's changes. Not thread-safe.
class Follower {
 public:
  Follower(const CoordinatorContext& context, std::string catalog, const LabelledFilter& base);

  // Reads to the primary's head, which also confirms the history. Has the errors of ReadChanges,
  // and changes nothing on one.
  Status CatchUp();

  // Requires a CatchUp that succeeded.
  const std::shared_ptr<const Snapshot>& snapshot() const { return snapshot_; }
  uint64_t live_count() const { return live_count_; }
  uint64_t added_total() const { return added_total_; }

 private:
  void Fold(Snapshot& snapshot);

  const CoordinatorContext& context_;
  std::string catalog_;
  DeltaWriter delta_;
  std::shared_ptr<const Snapshot> snapshot_;
  uint64_t live_count_ = 0;
  uint64_t added_total_ = 0;
};

}  // namespace artifact_bloom
