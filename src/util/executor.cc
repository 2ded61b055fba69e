#include "src/util/executor.h"

#include <sched.h>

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
  auto& queue = tasks_[key];
  queue.push_back(std::move(task));
  if (queue.size() == 1) executor_.Post([this, key] { RunFirst(key); });
}

void KeyedQueue::RunFirst(const std::string& key) {
  MutexLock lock(mutex_);
  auto& queue = tasks_[key];
  auto task = std::move(queue.front());
  lock.Unlock();
  std::exchange(task, nullptr)();
  lock.Lock();
  queue.pop_front();
  if (queue.empty()) {
    tasks_.erase(key);
  } else {
    executor_.Post([this, key] { RunFirst(key); });
  }
}

size_t AvailableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

}  // namespace artifact_bloom
