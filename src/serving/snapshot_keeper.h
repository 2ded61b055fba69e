#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "src/serving/counters.h"
#include "src/serving/follower.h"
#include "src/snapshot/publisher.h"

namespace artifact_bloom {

using StatusCallback = std::function<void(const Status&)>;

// Decides when one catalog's snapshot is followed, loaded, replaced and dropped. Not thread-safe.
//
// A load is a job. What it gives becomes the *successor*, which replaces the follower in use once
// it has caught up. Until then, and if it fails, that follower goes on.
class SnapshotKeeper {
 public:
  // `wake` asks for another Advance, from any thread.
  SnapshotKeeper(const ServingContext& context, std::string catalog, Publisher& publisher,
                 std::shared_ptr<CatalogCounters> counters, std::function<void()> wake);

  // `head` is from a read that began at `read_began`. Returns whether the published snapshot is
  // now at that head or a later one.
  bool Advance(const CatalogHead& head, TimePoint read_began);
  // Whether Advance would make no query and free nothing.
  bool IsAtRest(const CatalogHead& head) const;

  // Publishes a write of this server, without a query. Returns false unless the snapshot was at the
  // revision that the write started from, or is at the one that it made.
  bool Include(const Revision& since, const Changes& changes);
  // Offers digests to the known set.
  void Admit(std::span<const Sighting> sightings);

  // Calls `done` when a scan that begins after this call is published, or has failed.
  void Rebuild(StatusCallback done) { rebuilds_waiting_.push_back(std::move(done)); }
  void FailRebuilds(const Status& cause);

  bool is_loading() const { return load_.is_running() || successor_ != nullptr; }
  bool is_too_large() const { return too_large_at_.has_value(); }
  uint64_t known_set_bytes() const { return known_set_bytes_; }
  // Why the last load or follow failed; OK after a success.
  const Status& problem() const { return problem_; }

 private:
  enum class LoadKind : uint8_t { kFile, kScan, kKnownSetAlone };

  bool Follow(const CatalogHead& head);
  void AdvanceSuccessor(const CatalogHead& head);
  StatusOr<bool> Succeed();
  void FinishLoad(const Status& outcome, const CatalogHead& head);
  void NoteLoadFailure(const Status& cause, const CatalogHead& head);
  void RecordFailure(const Status& cause);
  void Publish();
  std::optional<LoadKind> DueLoad(const CatalogHead& head);
  bool CouldCompleteKnownSet(const CatalogHead& head) const;
  void StartLoad(LoadKind kind, const CatalogHead& head);

  const ServingContext& context_;
  const std::string catalog_;
  Publisher& publisher_;
  const std::shared_ptr<CatalogCounters> counters_;
  const std::function<void()> wake_;
  const std::shared_ptr<CacheBudget::Share> share_;

  std::unique_ptr<Follower> follower_;  // Null while there is no snapshot.
  uint64_t known_set_bytes_ = 0;

  BackgroundJob<StatusOr<Loaded>> load_;
  std::unique_ptr<Follower> successor_;
  // Of the load in progress.
  LoadKind load_kind_ = LoadKind::kScan;
  bool load_fills_known_set_ = false;
  TimePoint load_began_;

  bool has_tried_file_;
  std::optional<TimePoint> scan_due_at_ = kLongAgo;
  TimePoint known_set_due_at_ = kLongAgo;
  Backoff backoff_{200ms, 60s};
  std::optional<uint64_t> too_large_at_;  // The live count that did not fit.
  Status problem_;
  std::vector<StatusCallback> rebuilds_waiting_;
  std::vector<StatusCallback> rebuilds_running_;
};

}  // namespace artifact_bloom
