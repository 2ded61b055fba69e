#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

#include "src/snapshot/snapshot.h"

namespace artifact_bloom {

// Hands the current snapshot to requests, for as long as the database keeps confirming it.
class Publisher {
 public:
  // Any thread may call these four.
  std::shared_ptr<const Snapshot> current() const { return current_.load(); }
  // The current snapshot, or null if it was last confirmed before `oldest`.
  std::shared_ptr<const Snapshot> ConfirmedSince(TimePoint oldest) const;
  TimePoint confirmed_at() const { return confirmed_at_.load(); }
  // Withholds the snapshot until a read of the database begun after `now` confirms it.
  void Distrust(TimePoint now);

  // Only the steps of the catalog's coordinator call the rest. Null withdraws the snapshot.
  void Publish(std::shared_ptr<const Snapshot> snapshot);
  // The snapshot covers all that the database had committed at `read_began`.
  void Confirm(TimePoint read_began);
  // Frees replaced snapshots that no request holds, so that no request pays for an munmap.
  void FreeRetired();
  bool has_retired() const { return !retired_.empty(); }

 private:
  std::atomic<std::shared_ptr<const Snapshot>> current_;
  std::atomic<TimePoint> confirmed_at_{kLongAgo};
  std::mutex confirmation_mutex_;
  TimePoint distrusted_at_ = kLongAgo;
  std::vector<std::shared_ptr<const Snapshot>> retired_;
};

}  // namespace artifact_bloom
