#include "src/service/disk_readers.h"

namespace artifact_bloom {

bool DiskReaders::TryPost(const std::string& catalog, std::function<void()> task) {
  constexpr size_t kThreadsPerCatalog = 4;
  constexpr Duration kStuckAfter = 1s;
  const TimePoint now = clock_.Now();
  MutexLock lock(mutex_);
  const bool has_free_thread = busy_threads_ < kThreads;
  if (!has_free_thread && !queues_.contains(catalog)) return false;
  Queue& queue = queues_[catalog];
  const bool gets_thread = has_free_thread && queue.threads < kThreadsPerCatalog;
  if (!gets_thread && now - queue.advanced_at > kStuckAfter) return false;
  queue.tasks.push_back(std::move(task));
  if (!gets_thread) return true;
  ++queue.threads;
  ++busy_threads_;
  queue.advanced_at = now;
  lock.Unlock();
  pool_.Post([this, catalog] { Work(catalog); });
  return true;
}

void DiskReaders::Work(const std::string& catalog) {
  MutexLock lock(mutex_);
  Queue& queue = queues_[catalog];
  while (!queue.tasks.empty()) {
    std::function<void()> task = std::move(queue.tasks.front());
    queue.tasks.pop_front();
    queue.advanced_at = clock_.Now();
    lock.Unlock();
    std::exchange(task, nullptr)();
    lock.Lock();
  }
  --busy_threads_;
  if (--queue.threads == 0) queues_.erase(catalog);
}

}  // namespace artifact_bloom
