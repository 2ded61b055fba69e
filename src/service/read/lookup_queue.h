#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <span>
#include <thread>
#include <vector>

#include "src/catalog/lookup.h"
#include "src/util/mutex.h"

namespace artifact_bloom {

// Runs lookups in the database on a fixed number of threads. A thread merges the waiting lookups
// that are for the same version into one query, so that many small reads cost few round trips. It
// has no limit of its own, so callers must bound what they submit. Thread-safe.
class LookupQueue {
 public:
  struct Lookup {
    LookupPin pin;
    // Stays valid until `done` has run.
    std::span<const Digest> digests;
    CallLimits limits;
    std::function<void(StatusOr<Answers>)> done;
  };

  LookupQueue(ExactLookup& lookup, const Clock& clock, size_t workers);
  // Finishes what is queued.
  ~LookupQueue();

  void Submit(Lookup lookup);
  // The lookups that wait for a worker.
  size_t depth() const;

 private:
  static constexpr size_t kSmallQuery = 64;
  static constexpr Duration kLongestGathering = 2ms;

  bool ShouldGather() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Work();
  std::list<Lookup> TakeMergeable() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Run(std::list<Lookup> lookups);

  ExactLookup& lookup_;
  const Clock& clock_;
  mutable Mutex mutex_;
  std::condition_variable submitted_;
  std::list<Lookup> waiting_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, size_t> waiting_by_catalog_ ABSL_GUARDED_BY(mutex_);
  std::string last_catalog_ ABSL_GUARDED_BY(mutex_);
  size_t waiting_digests_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t small_queries_ ABSL_GUARDED_BY(mutex_) = 0;
  TimePoint gather_until_ ABSL_GUARDED_BY(mutex_);
  // Whether an idle worker will wake at `gather_until_`, in case the running query is a slow one.
  bool has_timekeeper_ ABSL_GUARDED_BY(mutex_) = false;
  bool is_stopping_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::jthread> workers_;
};

}  // namespace artifact_bloom
