#pragma once

#include <atomic>
#include <mutex>

#include "src/feed/context.h"
#include "src/util/background_job.h"

namespace artifact_bloom {

// Decides when this server syncs one catalog, and holds the lease meanwhile.
class SyncKeeper {
 public:
  // Each sync is a job on `jobs`, which must be joined before this is destroyed.
  SyncKeeper(const FeedContext& context, std::string catalog, FeedSource& source, Executor& jobs)
      : context_(context), catalog_(std::move(catalog)), source_(source), jobs_(jobs) {}

  // Call these from one thread, Tend a few times a second. It blocks for small queries.
  void Tend(const std::stop_token& stop);
  void Cancel() { job_stop_.request_stop(); }

  // The rest is thread-safe. An event may mean that a source without blobs has got its first.
  void NoteEvent() { event_at_ = context_.clock.Now(); }
  // The next Tend reads the state again.
  void ExpectChange() { is_state_old_ = true; }
  // As last read, with any trouble of this server as its problem.
  FeedState state() const;

 private:
  Status Refresh(const std::stop_token& stop);
  bool IsDue() const;
  void StartSync();
  Status LeaseAndSync(const FeedLease& lease, uint64_t seen_syncs, const std::stop_token& stop);
  void AwaitVisible() const;

  const FeedContext& context_;
  const std::string catalog_;
  FeedSource& source_;
  Executor& jobs_;
  const TimePoint started_at_ = context_.clock.Now();
  std::atomic<TimePoint> event_at_ = kLongAgo;
  std::atomic<bool> is_state_old_ = true;
  std::atomic<bool> holds_lease_ = false;

  mutable std::mutex mutex_;
  FeedState state_;
  Status trouble_;

  // Only the thread that calls Tend has these.
  TimePoint refreshed_at_ = kLongAgo;
  BackgroundJob<Status> job_;
  std::stop_source job_stop_;
  FeedLease lease_;
  TimePoint tried_at_ = kLongAgo;
  TimePoint retry_at_ = kLongAgo;
  Backoff backoff_{std::min<Duration>(1s, context_.options.sync_interval),
                   context_.options.sync_interval};
};

}  // namespace artifact_bloom
