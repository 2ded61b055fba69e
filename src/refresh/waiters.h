#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "src/snapshot/snapshot.h"

namespace artifact_bloom {

// What a `latest` read waits for: a snapshot with every write that was committed before the read
// arrived. It is null if only the database has all of those writes, so that the read must ask it.
using LatestSnapshot = StatusOr<std::shared_ptr<const Snapshot>>;
using LatestCallback = std::function<void(const LatestSnapshot&)>;

struct Waiter {
  // The number of the first poll that begins after the read arrived.
  uint64_t sequence;
  CallLimits limits;
  TimePoint give_up_at;
  LatestCallback done;
};

// The reads that wait for a poll of one catalog. Not thread-safe: only its coordinator calls it.
class Waiters {
 public:
  bool empty() const { return waiters_.empty(); }
  void Add(std::vector<Waiter> arrived);
  // Ends the wait of those who arrived before the poll with this sequence began.
  void ReleaseThrough(uint64_t sequence, const LatestSnapshot& result);
  // Ends the wait of reads whose callers have gone, and fails those that have waited too long with
  // the error that `timeout` makes.
  void ReleaseTimedOut(TimePoint now, const std::function<Status()>& timeout);

 private:
  std::vector<Waiter> waiters_;
};

}  // namespace artifact_bloom
