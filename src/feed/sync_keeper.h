#pragma once

#include <atomic>
#include <deque>

#include "src/feed/context.h"
#include "src/feed/sync_job.h"
#include "src/util/background_job.h"
#include "src/util/mutex.h"

namespace artifact_bloom {

// Decides when this server syncs one catalog: at each interval, after a restore, and on request. It
// takes the sync lock for each sync, and renews it meanwhile. Each function says which threads may
// call it.
class SyncKeeper {
 public:
  // Each sync is a job on `jobs`, which must be joined before this is destroyed.
  SyncKeeper(const FeedContext& context, std::string catalog, FeedSource& source, Executor& jobs)
      : context_(context), catalog_(std::move(catalog)), source_(source), jobs_(jobs) {}

  // One thread calls the functions from here to HasEnded. It calls this one a few times a second,
  // to start and finish syncs. It blocks for small queries.
  void Maintain(const std::stop_token& stop);
  // Stops the sync in progress, and fails those that wait. Call Maintain no more afterwards.
  void Close();
  // Whether the last sync has ended, so that this object can be destroyed without a wait.
  bool HasEnded() { return job_.TakeResult() || !job_.is_running(); }

  // Any thread may call the functions from here on.
  //
  // Notes that an event has arrived, which may mean that a store without blobs has got its first.
  void NoteEvent() { event_at_ = context_.clock.Now(); }
  // Asks for a sync that begins after this call, without waiting for the interval to end.
  void RequestSync() { requested_at_ = context_.clock.Now(); }
  // Runs `job` as soon as no server is syncing the catalog.
  void Submit(std::shared_ptr<SyncJob> job);
  // Makes the next Maintain read the feed's state from the database again.
  void ExpectChange() { is_state_old_ = true; }
  // The state as last read. If this server cannot read or write it, that error is given as its
  // problem.
  FeedState state() const;

 private:
  Status Refresh(const std::stop_token& stop);
  void NoticeRestore(const FeedState& fresh);
  bool IsRequested() const;
  bool IsDue() const;
  std::shared_ptr<SyncJob> NextJob();
  void StartSync(const std::shared_ptr<SyncJob>& job);
  Status LockAndSync(const SyncLock& sync_lock, uint64_t seen_syncs, Duration event_grace,
                     const std::shared_ptr<SyncJob>& job);
  void LogOutcome(const StatusOr<SyncJob::Outcome>& outcome, bool is_first, Duration took) const;
  void AwaitVisible() const;

  const FeedContext& context_;
  const std::string catalog_;
  FeedSource& source_;
  Executor& jobs_;
  // A server that starts asks for one, since events may have been lost while none was running.
  std::atomic<TimePoint> requested_at_ = context_.clock.Now();
  std::atomic<TimePoint> event_at_ = kLongAgo;
  std::atomic<bool> is_state_old_ = true;
  std::atomic<bool> holds_sync_lock_ = false;

  mutable Mutex mutex_;
  FeedState state_ ABSL_GUARDED_BY(mutex_);
  Status trouble_ ABSL_GUARDED_BY(mutex_);
  std::deque<std::shared_ptr<SyncJob>> submitted_ ABSL_GUARDED_BY(mutex_);
  bool is_closed_ ABSL_GUARDED_BY(mutex_) = false;

  // Only the thread that calls Maintain uses the members from here on.
  TimePoint refreshed_at_ = kLongAgo;
  BackgroundJob<Status> job_;
  std::shared_ptr<SyncJob> running_;
  TimePoint heartbeat_at_ = kLongAgo;
  SyncLock sync_lock_;
  TimePoint tried_at_ = kLongAgo;
  TimePoint retry_at_ = kLongAgo;
  uint64_t lost_histories_ = 0;
  Backoff backoff_{std::min<Duration>(1s, context_.options.sync_interval),
                   context_.options.sync_interval};
};

}  // namespace artifact_bloom
