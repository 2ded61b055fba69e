#pragma once

#include <atomic>
#include <optional>
#include <stop_token>
#include <string>

#include "src/catalog/feed_records.h"
#include "src/util/mutex.h"

namespace artifact_bloom {

// One sync of a feed: what was asked for, how far it has come, and how it ended. Whoever asked for
// it keeps a pointer, and looks at it now and then. Thread-safe.
class SyncJob {
 public:
  enum class Phase : uint8_t { kWaiting, kListing, kCommitting };

  struct Request {
    // Who asked for it. Empty for a sync that the server starts by itself.
    std::string caller;
    bool dry_run = false;
    // Lifts the limit on removals, though a source without blobs is still refused.
    bool force = false;
  };
  struct Outcome {
    SyncResult result;
    Revision head;
    // For a dry run: why the real one would be refused, or empty.
    std::string warning;
  };

  explicit SyncJob(Request request) : request_(std::move(request)) {}

  const Request& request() const { return request_; }
  std::stop_token stop() const { return stop_.get_token(); }
  void Cancel() { stop_.request_stop(); }

  // Unset until it has ended.
  std::optional<StatusOr<Outcome>> outcome() const {
    const MutexLock lock(mutex_);
    return outcome_;
  }
  void Finish(StatusOr<Outcome> outcome) {
    const MutexLock lock(mutex_);
    outcome_ = std::move(outcome);
  }

  std::atomic<Phase> phase = Phase::kWaiting;
  std::atomic<uint64_t> listed = 0;

 private:
  const Request request_;
  std::stop_source stop_;
  mutable Mutex mutex_;
  std::optional<StatusOr<Outcome>> outcome_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace artifact_bloom
