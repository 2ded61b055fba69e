#pragma once

#include <memory>
#include <optional>
#include <string>

#include "src/refresh/contents.h"
#include "src/refresh/context.h"
#include "src/util/background_job.h"

namespace artifact_bloom {

// Keeps what a load has made up to date, by applying the catalog's changes. After each change it
// makes a new snapshot. Not thread-safe: only its catalog's coordinator calls it.
class Follower {
 public:
  // The database must have confirmed the revision of `contents`. `wake` is called, from any thread,
  // when a job of this follower has ended.
  Follower(const ServingContext& context, std::string catalog, Contents contents,
           std::function<void()> wake);

  // Reads and applies the changes up to the primary's head. That also confirms that the database
  // still has this follower's history. If there are many changes, a job takes over, and this
  // returns false: call it again after `wake`. It has the errors of ReadChanges.
  StatusOr<bool> CatchUp();

  // The next three require that the follower is not busy.
  //
  // Applies changes that start at this follower's head, without a query.
  void Apply(const Changes& changes);
  // Puts a finished compaction to use, and starts the next if one is due.
  void Compact();
  void DropExactSet();

  // A load that reads the exact set keeps its whole image alive, and builds a new filter.
  // Compacting meanwhile would take more memory, so it is put off for as long as it can be.
  void PutOffCompaction(bool puts_off) { puts_off_compaction_ = puts_off; }

  // Whether a job is catching up. Nothing else changes the follower meanwhile.
  bool is_busy() const { return burst_.is_running(); }
  bool is_compacting() const { return compaction_.is_running(); }
  const Totals& head() const { return contents_.head; }
  const std::shared_ptr<const Snapshot>& snapshot() const { return snapshot_; }

 private:
  // A compaction moves the delta into a copy of the base filter, or a share of the overlay into the
  // image, or both. What it has left alone is null.
  struct Compaction {
    std::shared_ptr<const Filter> base;
    // How many of the delta's digests `base` has.
    size_t digest_count = 0;
    std::shared_ptr<const ExactSet> exact;
  };

  void StartCompaction();
  void FinishCompaction(const StatusOr<Compaction>& compaction);
  void MakeSnapshot();

  const ServingContext& context_;
  const std::string catalog_;
  const std::function<void()> wake_;

  const std::shared_ptr<ConfirmedRevisions> history_ = std::make_shared<ConfirmedRevisions>();
  Contents contents_;
  std::shared_ptr<const Snapshot> snapshot_;
  BackgroundJob<StatusOr<Contents>> burst_;
  BackgroundJob<StatusOr<Compaction>> compaction_;
  bool puts_off_compaction_ = false;
  TimePoint compaction_due_at_ = kLongAgo;
};

// Starts a job that brings `contents` to the primary's head, through as many as `max_delta`
// changes.
void StartCatchingUp(BackgroundJob<StatusOr<Contents>>& job, const ServingContext& context,
                     const std::string& catalog, Contents contents, std::function<void()> wake);

}  // namespace artifact_bloom
