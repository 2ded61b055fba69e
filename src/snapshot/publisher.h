#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "src/snapshot/snapshot.h"
#include "src/util/mutex.h"

namespace artifact_bloom {

// Holds a catalog's current snapshot, and the time when the database last confirmed that it is of
// the head. Requests take the snapshot from here without a lock. One coordinator publishes.
class Publisher {
 public:
  // Any thread may call the functions from here to Suspend.
  std::shared_ptr<const Snapshot> current() const { return current_.load(); }
  // The current snapshot, or null if it was last confirmed before `oldest`.
  std::shared_ptr<const Snapshot> ConfirmedSince(TimePoint oldest) const;
  TimePoint confirmed_at() const { return confirmed_at_.load(); }
  // Withholds the snapshot until a read of the database begun after `now` confirms it.
  void Suspend(TimePoint now);

  // Only the catalog's coordinator calls the functions from here on, from one thread at a time.
  //
  // Swaps in another snapshot. Null leaves requests without one.
  void Publish(std::shared_ptr<const Snapshot> snapshot);
  // Records that the snapshot has every write that was committed before `read_began`.
  void Confirm(TimePoint read_began);
  // Frees the replaced snapshots that no request holds any more. Otherwise the last request to hold
  // one would have to free it, which can take milliseconds.
  void FreeRetired();
  bool has_retired() const { return !retired_.empty(); }

 private:
  std::atomic<std::shared_ptr<const Snapshot>> current_;
  std::atomic<TimePoint> confirmed_at_{kLongAgo};
  Mutex confirmation_mutex_;
  TimePoint suspended_at_ ABSL_GUARDED_BY(confirmation_mutex_) = kLongAgo;
  std::vector<std::shared_ptr<const Snapshot>> retired_;
};

}  // namespace artifact_bloom
