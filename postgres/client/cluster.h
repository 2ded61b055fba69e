#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "postgres/client/pool.h"
#include "src/util/mutex.h"

namespace artifact_bloom {

// A streaming replica, which is passed over for a while after it fails. Thread-safe.
class Replica {
 public:
  Replica(const DatabaseAddress& address, const PoolOptions& options, size_t number)
      : pool_(address, ServerRole::kReplica, options), number_(number) {}

  Pool& pool() { return pool_; }
  // After a failure, lets one caller at a time try it again.
  bool TakeTurn();
  void NoteOutcome(const Status& outcome);

 private:
  Pool pool_;
  const size_t number_;
  Mutex mutex_;
  bool is_down_ ABSL_GUARDED_BY(mutex_) = false;
  TimePoint retry_at_ ABSL_GUARDED_BY(mutex_);
  Backoff backoff_ ABSL_GUARDED_BY(mutex_){500ms, 30s};
};

// The primary and its replicas. Thread-safe.
class Cluster {
 public:
  Cluster(const DatabaseAddress& primary, const std::vector<DatabaseAddress>& replicas,
          const PoolOptions& options);

  Pool& primary() { return primary_; }
  // The next replica that is not known to be down, or null.
  Replica* NextReplica();

 private:
  Pool primary_;
  std::vector<std::unique_ptr<Replica>> replicas_;
  std::atomic<size_t> turn_ = 0;
};

}  // namespace artifact_bloom
