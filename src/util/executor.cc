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
    ++posted_count_;
    if (tasks_.size() > idle_threads_ && threads_.size() < most_threads_ && !is_joining_) {
      threads_.emplace_back([this] { Work(); });
    }
  }
  posted_.notify_one();
}

void ThreadPool::PostAtEndOfTask(std::function<void()> task) {
  const MutexLock lock(mutex_);
  tasks_.push_back(std::move(task));
  ++posted_count_;
}

void ThreadPool::Join() {
  {
    const MutexLock lock(mutex_);
    is_joining_ = true;
  }
  posted_.notify_all();
  threads_.clear();
}

void ThreadPool::JoinAll(std::initializer_list<ThreadPool*> pools) {
  for (uint64_t before = 0;;) {
    uint64_t count = 0;
    for (ThreadPool* pool : pools) count += pool->AwaitRest();
    if (std::exchange(before, count) == count) break;
  }
  for (ThreadPool* pool : pools) pool->Join();
}

uint64_t ThreadPool::AwaitRest() {
  MutexLock lock(mutex_);
  rested_.wait(lock.native(), [this] {
    mutex_.AssertHeld();
    return ended_count_ == posted_count_;
  });
  return posted_count_;
}

void ThreadPool::Work() {
  MutexLock lock(mutex_);
  while (true) {
    ++idle_threads_;
    posted_.wait(lock.native(), [this] {
      mutex_.AssertHeld();
      return !tasks_.empty() || is_joining_;
    });
    --idle_threads_;
    if (tasks_.empty()) return;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.Unlock();
    std::exchange(task, nullptr)();
    lock.Lock();
    if (++ended_count_ == posted_count_) rested_.notify_all();
  }
}

void KeyedQueue::Post(const std::string& key, std::function<void()> task) {
  const MutexLock lock(mutex_);
  Queue& queue = queues_[key];
  queue.waiting.push_back(std::move(task));
  if (queue.started < most_at_once_) executor_.Post(TakeFirst(key, queue));
}

bool KeyedQueue::PostUnlessStuck(const std::string& key, std::function<void()> task,
                                 const Clock& clock, Duration patience) {
  const TimePoint now = clock.Now();
  const MutexLock lock(mutex_);
  Queue& queue = queues_[key];
  if (!queue.last_progress || queue.last_progress->first != queue.ended)
    queue.last_progress = {queue.ended, now};
  if (queue.started == most_at_once_ && now - queue.last_progress->second > patience) return false;
  queue.waiting.push_back(std::move(task));
  if (queue.started < most_at_once_) executor_.Post(TakeFirst(key, queue));
  return true;
}

std::function<void()> KeyedQueue::TakeFirst(const std::string& key, Queue& queue) {
  ++queue.started;
  std::function<void()> task = std::move(queue.waiting.front());
  queue.waiting.pop_front();
  return [this, key, &queue, task = std::move(task)]() mutable {
    std::exchange(task, nullptr)();
    const MutexLock lock(mutex_);
    --queue.started;
    ++queue.ended;
    if (!queue.waiting.empty()) return executor_.PostAtEndOfTask(TakeFirst(key, queue));
    if (queue.started == 0) queues_.erase(key);
  };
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
