#pragma once

#include <functional>
#include <map>
#include <string>

#include "src/serving/context.h"
#include "src/serving/poller.h"
#include "src/util/background_job.h"

namespace artifact_bloom {

// Seals and repairs one catalog if it is attached, and knows how much of its table's history the
// versions cover. Not thread-safe.
class JournalKeeper {
 public:
  JournalKeeper(const CoordinatorContext& context, std::string catalog, std::function<void()> wake)
      : context_(context), catalog_(std::move(catalog)), wake_(std::move(wake)) {}

  // Replaces `head` by a later one if it seals. Fails if the seal does. `is_awaited` says that a
  // reader waits for it.
  Status Advance(CatalogHead& head, const PollMark& mark, bool is_awaited);

  // Every write committed before this poll began is in a version.
  const PollMark& covered() const { return covered_; }
  // Why a catalog that is filling or dirty does not become ready, or empty.
  std::string Obstacle(const CatalogHead& head) const;

 private:
  bool MayMaintain(const CatalogHead& head) const;
  void WatchOthersSeal(uint64_t seal_count, const PollMark& mark);
  void Repair();

  const CoordinatorContext& context_;
  const std::string catalog_;
  const std::function<void()> wake_;

  PollMark covered_;
  TimePoint seal_due_at_ = kLongAgo;
  std::map<uint64_t, PollMark> last_poll_by_seal_count_;
  BackgroundJob<Status> repair_;
  TimePoint repair_due_at_ = kLongAgo;
  Backoff backoff_{100ms, 10s};
  Status repair_error_;
};

}  // namespace artifact_bloom
