#pragma once

#include <functional>
#include <map>
#include <vector>

#include "src/catalog/admin.h"
#include "src/refresh/registry.h"
#include "src/util/executor.h"
#include "src/util/mutex.h"

namespace artifact_bloom {

// Knows each catalog's leases, garbage and feed, and the database's size, for `status` and the
// metrics. It reads them apart from the heads, so that `latest` reads do not pay for them.
// Thread-safe.
class DatabaseMonitor {
 public:
  DatabaseMonitor(CatalogAdmin& admin, const Registry& registry);

  // As last read, which is at most a second ago while the database answers.
  CollectionCounts CountsOf(const std::string& catalog) const;
  // Unset unless the catalog has a feed, on whichever server.
  std::optional<FeedSummary> FeedOf(const std::string& catalog) const;
  // Between refreshes, this is read only four times a minute.
  uint64_t size_bytes() const { return size_bytes_; }
  // Calls `done` on any thread, after a read that begins after this call. Concurrent callers share
  // one. If the database is down, the counts stay as they were.
  void Refresh(std::function<void()> done);

 private:
  void RequestRead(std::function<void()> done, bool needs_size);
  void Read();

  CatalogAdmin& admin_;
  const Registry& registry_;
  std::atomic<uint64_t> size_bytes_ = 0;
  mutable Mutex mutex_;
  std::map<std::string, CollectionCounts> counts_ ABSL_GUARDED_BY(mutex_);
  std::map<std::string, FeedSummary> feeds_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::function<void()>> waiting_ ABSL_GUARDED_BY(mutex_);
  TimePoint size_due_at_ ABSL_GUARDED_BY(mutex_) = kLongAgo;
  ThreadPool reader_{1};
  std::jthread ticker_;
};

}  // namespace artifact_bloom
