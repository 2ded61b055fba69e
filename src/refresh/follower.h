#pragma once

#include <memory>
#include <optional>
#include <string>

#include "src/refresh/context.h"
#include "src/refresh/known_set_writer.h"
#include "src/refresh/load.h"
#include "src/snapshot/snapshot.h"
#include "src/util/background_job.h"

namespace artifact_bloom {

// Takes what a load has made, and keeps it up to date by applying the catalog's changes. After each
// change it makes a new snapshot. Not thread-safe: only its catalog's coordinator calls it.
class Follower {
 public:
  // `wake` is called, from any thread, when a job of this follower has ended.
  Follower(const ServingContext& context, std::string catalog, const RandomId& identity,
           std::shared_ptr<CacheBudget::Share> share, Loaded loaded, std::function<void()> wake);

  // Reads and applies the changes up to `until`, or else up to the primary's head. That also
  // confirms that the database still has this follower's history. If there are many changes, a job
  // takes over, and this returns false: call it again after `wake`. It has the errors of
  // ReadChanges, and changes nothing on one.
  StatusOr<bool> CatchUp(const std::optional<Revision>& until = std::nullopt);
  // Applies changes that start at this follower's head, without a query. Requires that it is not
  // busy.
  void Apply(const Changes& changes);

  // Does the work that needs no new version: compacts the filter, adds what lookups have found to
  // the known set, and fits that set to its share of the memory. With `holds_nothing`, the set
  // stays empty, because a load is using the share to fill another.
  void Maintain(std::span<const FoundDigests> found_batches, bool holds_nothing);
  // From a follower at the same head, takes the known set if that is larger, and the disk set if
  // this one has none.
  void TakeSetsFrom(const Follower& other);
  // Stops answering from the digest file. Requires that it is not busy.
  void DropDiskSet();

  // Whether a job is catching up. Nothing else changes the follower meanwhile.
  bool is_busy() const { return burst_.is_running(); }
  bool is_compacting() const { return compaction_.is_running(); }
  const Revision& head() const { return state_.head.revision; }
  bool has_filter() const { return state_.base != nullptr; }

  // These require a CatchUp that reached its end.
  const std::shared_ptr<const Snapshot>& snapshot() const { return snapshot_; }
  uint64_t known_set_bytes() const { return state_.known.bytes(); }

 private:
  // Everything that a change alters. A job that catches up works on a copy of it.
  struct State {
    // How many digests the known set may hold.
    uint64_t Capacity(CacheBudget::Share& share, uint64_t live_count, bool holds_nothing) const;
    void Apply(const Changes& changes, const ServingOptions& options, uint64_t capacity);

    std::shared_ptr<const Filter> base;
    DeltaWriter delta;
    KnownSetWriter known;
    std::shared_ptr<const DiskSet> disk;
    uint64_t oldest_version;
    Totals head;
  };
  // The result of a compaction: a copy of the base filter that also has the delta's first digests.
  struct Compaction {
    // Null if there was no memory for the copy. The delta then stays: slower, and as correct.
    std::shared_ptr<const Filter> base;
    size_t digest_count;
  };

  ChangeRange RangeTo(const std::optional<Revision>& until, uint64_t most) const;
  void StartBurst(const std::optional<Revision>& until);
  void StartCompaction();
  void FinishCompaction(const Compaction& compaction);
  void MakeSnapshot();

  const ServingContext& context_;
  const std::string catalog_;
  const RandomId identity_;
  const std::shared_ptr<CacheBudget::Share> share_;
  const std::function<void()> wake_;

  const std::shared_ptr<ConfirmedRevisions> history_ = std::make_shared<ConfirmedRevisions>();
  State state_;
  std::shared_ptr<const Snapshot> snapshot_;
  bool holds_nothing_ = false;
  BackgroundJob<StatusOr<State>> burst_;
  BackgroundJob<Compaction> compaction_;
  TimePoint compaction_due_at_ = kLongAgo;
};

}  // namespace artifact_bloom
