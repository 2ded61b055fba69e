#pragma once

#include <condition_variable>
#include <functional>
#include <list>
#include <map>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "src/catalog/lookup.h"

namespace artifact_bloom {

// Runs exact lookups on a fixed number of workers, each of which merges the waiting lookups that
// have the same pin into one query. Callers bound what they submit. Thread-safe.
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

  bool ShouldGather() const;
  void Work();
  std::list<Lookup> TakeMergeable();
  void Run(std::list<Lookup> lookups);

  ExactLookup& lookup_;
  const Clock& clock_;
  mutable std::mutex mutex_;
  std::condition_variable submitted_;
  std::list<Lookup> waiting_;
  std::map<std::string, size_t> waiting_by_catalog_;
  std::string last_catalog_;
  size_t waiting_digests_ = 0;
  size_t small_queries_ = 0;
  TimePoint gather_until_;
  // One idle worker wakes at that time, in case the running query is a slow one.
  bool has_timekeeper_ = false;
  bool is_stopping_ = false;
  std::vector<std::jthread> workers_;
};

}  // namespace artifact_bloom
