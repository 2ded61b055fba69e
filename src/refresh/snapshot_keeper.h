#pragma once

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "src/refresh/counters.h"
#include "src/refresh/follower.h"
#include "src/refresh/load_schedule.h"
#include "src/refresh/restore_watch.h"
#include "src/snapshot/publisher.h"

namespace artifact_bloom {

using StatusCallback = std::function<void(const Status&)>;

// Moves one catalog's snapshot forward: it has a follower apply changes, starts loads when the
// schedule asks for them, and publishes the result. Not thread-safe: only the catalog's coordinator
// calls it.
//
// A load runs as a job. What it makes is brought up to the follower's head, and then replaces what
// the follower has. Until then, and if the load fails, the old snapshots go on.
class SnapshotKeeper {
 public:
  // `wake` asks for another Advance, from any thread.
  SnapshotKeeper(const ServingContext& context, std::string catalog, Publisher& publisher,
                 RestoreWatch& restores, std::shared_ptr<CatalogCounters> counters,
                 std::function<void()> wake);

  // Brings the snapshot up to `head`, which a poll that began at `read_began` has read, and does
  // any other work that is due. Returns whether the published snapshot is now at that head or a
  // later one.
  bool Advance(const CatalogHead& head, TimePoint read_began);
  // Whether Advance would make no query and free nothing.
  bool IsAtRest(const CatalogHead& head) const;
  // If the catalog stays at `head`, Advance has nothing to do before this time.
  TimePoint QuietUntil(const CatalogHead& head) const;

  // Applies and publishes a write of this server, without a query. Returns whether the snapshot is
  // now at the revision that the write made. That requires it to have been at `since`.
  bool Include(const Revision& since, const Changes& changes);

  // Calls `done` when a scan that begins after this call is published, or has failed.
  void Rebuild(StatusCallback done) { rebuilds_waiting_.push_back(std::move(done)); }
  void FailRebuilds(const Status& cause);

  bool is_loading() const {
    return load_.is_running() || catching_up_.is_running() || loaded_ != nullptr;
  }
  bool is_too_large() const { return schedule_.is_too_large(); }
  // An error from the time when a scan finds more or fewer digests than the head counts, until a
  // scan finds the right number. No answer about such a catalog can be trusted.
  const Status& damage() const { return damage_; }
  // Why the last load or follow failed, or why the digest file was not written. OK after a success.
  const Status& problem() const { return problem_.ok() ? file_problem_ : problem_; }

 private:
  bool Follow(const CatalogHead& head);
  void DropUnusableSet();
  bool AdvanceLoad(const CatalogHead& head);
  void AcceptLoaded(Loaded loaded);
  StatusOr<bool> BringLoadedUpToDate(const CatalogHead& head);
  void PutLoadedToUse();
  void FinishLoad(const Status& outcome, const CatalogHead& head);
  void NoteLoadSuccess();
  void NoteLoadFailure(const Status& cause);
  void RecordFailure(const Status& cause);
  void Publish();
  void CloseReplacedFiles();
  void StartLoad(const LoadPlan& plan, const CatalogHead& head);

  const ServingContext& context_;
  const std::string catalog_;
  Publisher& publisher_;
  RestoreWatch& restores_;
  const std::shared_ptr<CatalogCounters> counters_;
  const std::function<void()> wake_;
  const std::shared_ptr<CacheBudget::Share> share_;
  LoadSchedule schedule_;

  std::unique_ptr<Follower> follower_;  // Null while there is no snapshot.
  // Digest files that older snapshots may still read.
  std::set<std::shared_ptr<const DigestFile>> replaced_files_;

  // The load in progress: its job, then what that has made, and meanwhile perhaps a job that
  // applies the many changes since.
  LoadPlan plan_;
  BackgroundJob<StatusOr<Loaded>> load_;
  std::unique_ptr<Contents> loaded_;
  BackgroundJob<StatusOr<Contents>> catching_up_;
  bool load_made_file_ = false;

  Status problem_;
  Status file_problem_;
  Status damage_;
  std::vector<StatusCallback> rebuilds_waiting_;
  std::vector<StatusCallback> rebuilds_running_;
};

}  // namespace artifact_bloom
