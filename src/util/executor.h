#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace artifact_bloom {

class Executor {
 public:
  virtual ~Executor() = default;
  // Thread-safe. Never runs `task` before it returns on the calling thread.
  virtual void Post(std::function<void()> task) = 0;
};

// Runs tasks in the order given. Callers bound what they post.
class ThreadPool final : public Executor {
 public:
  explicit ThreadPool(size_t threads);
  ~ThreadPool() override { Join(); }

  void Post(std::function<void()> task) override;
  // Runs what is queued and ends the threads. Tasks posted afterwards never run.
  void Join();

 private:
  void Work(const std::stop_token& stop);

  std::mutex mutex_;
  std::condition_variable_any posted_;
  std::deque<std::function<void()>> tasks_;
  std::vector<std::jthread> threads_;
};

// The number of cores that this process may run on.
size_t AvailableCores();

}  // namespace artifact_bloom
