#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace artifact_bloom {

class Executor {
 public:
  virtual ~Executor() = default;
  // Thread-safe. Never runs `task` before it returns on the calling thread.
  virtual void Post(std::function<void()> task) = 0;
};

// Runs tasks in the order given, and starts its threads as they are needed. Callers bound what
// they post.
class ThreadPool final : public Executor {
 public:
  explicit ThreadPool(size_t most_threads) : most_threads_(most_threads) {}
  ~ThreadPool() override { Join(); }

  void Post(std::function<void()> task) override;
  // Runs what is queued, and what that posts, and ends the threads. Later tasks never run.
  void Join();

 private:
  void Work();

  const size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<std::function<void()>> tasks_;
  size_t idle_threads_ = 0;
  bool is_joining_ = false;
  std::vector<std::jthread> threads_;
};

// Runs the tasks of one key one after another, so that a key takes at most one of an executor's
// threads. Thread-safe. Join the executor before this is destroyed.
class Turns {
 public:
  explicit Turns(Executor& executor) : executor_(executor) {}

  void Post(const std::string& key, std::function<void()> task);

 private:
  void RunFirst(const std::string& key);

  Executor& executor_;
  std::mutex mutex_;
  // The first of each is running.
  std::map<std::string, std::deque<std::function<void()>>> tasks_;
};

// The number of cores that this process may run on.
size_t AvailableCores();

}  // namespace artifact_bloom
