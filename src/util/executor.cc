#include "src/util/executor.h"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <utility>

namespace artifact_bloom {

void ThreadPool::Post(std::function<void()> task) {
  {
    const MutexLock lock(mutex_);
    tasks_.push_back(std::move(task));
    if (tasks_.size() > idle_threads_ && threads_.size() < most_threads_ && !is_joining_) {
      threads_.emplace_back([this] { Work(); });
    }
  }
  posted_.notify_one();
}

void ThreadPool::Join() {
  {
    const MutexLock lock(mutex_);
    is_joining_ = true;
  }
  posted_.notify_all();
  threads_.clear();
}

void ThreadPool::Work() {
  while (true) {
    MutexLock lock(mutex_);
    ++idle_threads_;
    posted_.wait(lock.native(), [this] {
      mutex_.AssertHeld();
      return !tasks_.empty() || is_joining_;
    });
    --idle_threads_;
    if (tasks_.empty()) return;
    const auto task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.Unlock();
    task();
  }
}

void KeyedQueue::Post(const std::string& key, std::function<void()> task) {
  const MutexLock lock(mutex_);
  Queue& queue = queues_[key];
  queue.waiting.push_back(std::move(task));
  if (queue.started < most_at_once_) StartFirst(key, queue);
}

void KeyedQueue::StartFirst(const std::string& key, Queue& queue) {
  ++queue.started;
  executor_.Post([this, key, &queue, task = std::move(queue.waiting.front())]() mutable {
    std::exchange(task, nullptr)();
    const MutexLock lock(mutex_);
    --queue.started;
    if (!queue.waiting.empty()) return StartFirst(key, queue);
    if (queue.started == 0) queues_.erase(key);
  });
  queue.waiting.pop_front();
}

void ForEachInParallel(size_t count, size_t most_threads, const std::function<void(size_t)>& work) {
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> threads(std::min(most_threads, count));
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (size_t i = 0; (i = next++) < count;) work(i);
    });
  }
}

size_t AvailableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace artifact_bloom
