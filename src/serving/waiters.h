#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "src/snapshot/snapshot.h"

namespace artifact_bloom {

// A snapshot that holds every write committed before some moment. Null if the database's head
// holds them, but no snapshot does yet.
using Synced = StatusOr<std::shared_ptr<const Snapshot>>;
using SyncCallback = std::function<void(const Synced&)>;

struct Waiter {
  // Of the first poll that begins after the waiter arrived.
  uint64_t sequence;
  CallLimits limits;
  TimePoint give_up_at;
  SyncCallback done;
};

// The calls that wait for one catalog to be up to date. Not thread-safe.
class Waiters {
 public:
  void Add(std::vector<Waiter> arrived);
  // Ends the wait of those who arrived before the poll with this sequence began.
  void ReleaseThrough(uint64_t sequence, const Synced& result);
  // Ends the wait of those whose callers have gone, and with `timeout` of those who give up.
  void ReleaseImpatient(TimePoint now, const std::function<Status()>& timeout);

 private:
  std::vector<Waiter> waiters_;
};

}  // namespace artifact_bloom
