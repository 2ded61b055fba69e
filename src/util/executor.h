#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "src/util/mutex.h"
#include "src/util/time.h"

namespace artifact_bloom {

// Something that runs tasks on threads of its own.
class Executor {
 public:
  virtual ~Executor() = default;
  // Thread-safe. It never runs `task` on the calling thread, so the caller may hold a lock.
  virtual void Post(std::function<void()> task) = 0;
  // The same, as the last act of one of this executor's tasks. That task's thread is about to be
  // free, so no other needs to be woken.
  virtual void PostAtEndOfTask(std::function<void()> task) { Post(std::move(task)); }
};

// A fixed number of threads that run tasks in the order given. A thread is started only when there
// is work for it. The queue has no limit, so callers must bound what they post. Thread-safe.
class ThreadPool final : public Executor {
 public:
  explicit ThreadPool(size_t most_threads) : most_threads_(most_threads) {}
  ~ThreadPool() override { Join(); }

  void Post(std::function<void()> task) override;
  void PostAtEndOfTask(std::function<void()> task) override;
  // Runs what is queued, and what that posts, and ends the threads. Later tasks never run.
  void Join();
  // The same for pools whose tasks post to one another.
  static void JoinAll(std::initializer_list<ThreadPool*> pools);

 private:
  void Work();
  // Waits until no task is queued or running, and returns how many there have ever been.
  uint64_t AwaitRest();

  const size_t most_threads_;
  Mutex mutex_;
  std::condition_variable posted_;
  std::deque<std::function<void()>> tasks_ ABSL_GUARDED_BY(mutex_);
  size_t idle_threads_ ABSL_GUARDED_BY(mutex_) = 0;
  std::condition_variable rested_;
  uint64_t posted_count_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t ended_count_ ABSL_GUARDED_BY(mutex_) = 0;
  bool is_joining_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::jthread> threads_;
};

// A queue for each key, such as a catalog's name, on a shared executor. A key never has more than
// `most_at_once` tasks with the executor, so it can neither take all threads nor make another key
// wait long. Thread-safe. Join the executor before this is destroyed.
class KeyedQueue {
 public:
  explicit KeyedQueue(Executor& executor, size_t most_at_once = 1)
      : executor_(executor), most_at_once_(most_at_once) {}

  void Post(const std::string& key, std::function<void()> task);
  // Drops the task, and returns false, if it would wait behind tasks of the key that are stuck:
  // none has ended for `patience`. The clock must be the same in every call.
  bool PostUnlessStuck(const std::string& key, std::function<void()> task, const Clock& clock,
                       Duration patience);

 private:
  struct Queue {
    std::deque<std::function<void()>> waiting;
    size_t started = 0;
    // How many tasks have ended, and since when PostUnlessStuck has seen that number.
    uint64_t ended = 0;
    std::optional<std::pair<uint64_t, TimePoint>> last_progress;
  };

  // Takes the first waiting task, and returns what the executor is to run for it.
  std::function<void()> TakeFirst(const std::string& key, Queue& queue)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Executor& executor_;
  const size_t most_at_once_;
  Mutex mutex_;
  std::map<std::string, Queue> queues_ ABSL_GUARDED_BY(mutex_);
};

// Calls `work` with each index below `count`, on up to `most_threads` threads, and waits for that.
void ForEachInParallel(size_t count, size_t most_threads, const std::function<void(size_t)>& work);

// The number of cores that this process may run on.
size_t AvailableCores();

}  // namespace artifact_bloom
