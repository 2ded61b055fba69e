#pragma once

#include <memory>
#include <optional>
#include <string>

#include "src/serving/context.h"
#include "src/serving/known_set_writer.h"
#include "src/snapshot/snapshot.h"
#include "src/util/background_job.h"

namespace artifact_bloom {

// What a scan or a file gave, as of one revision.
struct Loaded {
  Revision revision;
  // Null after a scan for the known set alone.
  std::shared_ptr<const Filter> filter;
  KnownSet known;
};

// Carries a filter and a known set forward through a catalog's changes. Not thread-safe.
class Follower {
 public:
  // `wake` is called, from any thread, when a job of this follower has ended.
  Follower(const ServingContext& context, std::string catalog,
           std::shared_ptr<CacheBudget::Share> share, Loaded loaded, std::function<void()> wake);

  // Reads to `until`, or else to the primary's head, which also confirms the history. Returns false
  // if there are so many changes that a job has taken over; call it again after the wake. Has the
  // errors of ReadChanges, and changes nothing on one.
  StatusOr<bool> CatchUp(const std::optional<Revision>& until = std::nullopt);
  // Follows changes that start at the head, without a query. Requires that it is not busy.
  void Apply(const Changes& changes);

  // Upkeep at the present head: folds, and fits the known set to its share. With `holds_nothing`,
  // the set stays empty, as it must while a scan uses the share.
  void Tend(std::span<const Sighting> sightings, bool holds_nothing);
  // Takes the known set of a follower at the same head, if that one is larger.
  void TakeLargerKnownSet(const Follower& other);

  // Whether a job is catching up. Nothing else changes the follower meanwhile.
  bool is_busy() const { return burst_.is_running(); }
  bool is_folding() const { return fold_.is_running(); }
  const Revision& head() const { return state_.head.revision; }
  bool has_filter() const { return state_.base != nullptr; }

  // These require a CatchUp that reached its end.
  const std::shared_ptr<const Snapshot>& snapshot() const { return snapshot_; }
  const Totals& totals() const { return state_.head; }
  uint64_t known_set_bytes() const { return state_.known.bytes(); }

 private:
  // All that a job needs a copy of.
  struct State {
    void Apply(const Changes& changes, uint64_t capacity);

    std::shared_ptr<const Filter> base;
    DeltaWriter delta;
    KnownSetWriter known;
    uint64_t oldest_version;
    Totals head;
  };
  struct Fold {
    // Null if there was no memory for the copy. The delta then stays: slower, and as correct.
    std::shared_ptr<const Filter> base;
    size_t digest_count;
  };

  ChangeRange RangeTo(const std::optional<Revision>& until, uint64_t most) const;
  uint64_t Capacity(uint64_t live_count) const;
  void StartBurst(const std::optional<Revision>& until);
  void StartFold();
  void FinishFold(const Fold& fold);
  void MakeSnapshot();

  const ServingContext& context_;
  const std::string catalog_;
  const std::shared_ptr<CacheBudget::Share> share_;
  const std::function<void()> wake_;

  State state_;
  std::shared_ptr<const Snapshot> snapshot_;
  bool holds_nothing_ = false;
  BackgroundJob<StatusOr<State>> burst_;
  BackgroundJob<Fold> fold_;
  TimePoint fold_due_at_ = kLongAgo;
};

}  // namespace artifact_bloom
