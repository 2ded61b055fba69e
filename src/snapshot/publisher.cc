#include "src/snapshot/publisher.h"

#include <algorithm>
#include <utility>

namespace artifact_bloom {

std::shared_ptr<const Snapshot> Publisher::ConfirmedSince(TimePoint oldest) const {
  // In this order: a snapshot is published before it is confirmed.
  return confirmed_at() >= oldest ? current() : nullptr;
}

void Publisher::Suspend(TimePoint now) {
  const MutexLock lock(confirmation_mutex_);
  suspended_at_ = std::max(suspended_at_, now);
  confirmed_at_ = kLongAgo;
}

void Publisher::Publish(std::shared_ptr<const Snapshot> snapshot) {
  if (auto old = current_.exchange(std::move(snapshot))) retired_.push_back(std::move(old));
}

void Publisher::Confirm(TimePoint read_began) {
  const MutexLock lock(confirmation_mutex_);
  if (read_began > std::max(suspended_at_, confirmed_at())) confirmed_at_ = read_began;
}

void Publisher::FreeRetired() {
  std::erase_if(retired_, [](const auto& snapshot) { return snapshot.use_count() == 1; });
}

}  // namespace artifact_bloom
