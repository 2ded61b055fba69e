#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>

#include "src/util/executor.h"
#include "src/util/mutex.h"
#include "src/util/time.h"

namespace artifact_bloom {

// The threads that read digest files for requests. Any such read may wait for the disk, so the
// threads of the front ends never make one, and each catalog gets only a few of these. A slow disk
// therefore delays no catalog but those whose reads go to it. Thread-safe.
class DiskReaders {
 public:
  explicit DiskReaders(const Clock& clock) : clock_(clock) {}

  // Never blocks. Returns false, and drops the task, if the catalog's reads are stuck or all
  // threads are taken by other catalogs. The database should then be asked instead.
  bool TryPost(const std::string& catalog, std::function<void()> task);

 private:
  static constexpr size_t kThreads = 32;

  // It exists while a thread is working for its catalog.
  struct Queue {
    std::deque<std::function<void()>> tasks;
    size_t threads = 0;
    // When a thread last began one of the tasks.
    TimePoint advanced_at;
  };

  void Work(const std::string& catalog);

  const Clock& clock_;
  Mutex mutex_;
  std::map<std::string, Queue> queues_ ABSL_GUARDED_BY(mutex_);
  size_t busy_threads_ ABSL_GUARDED_BY(mutex_) = 0;
  // Last, so that its threads end before the queues do.
  ThreadPool pool_{kThreads};
};

}  // namespace artifact_bloom
