#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "src/mirror/journal_keeper.h"
#include "src/serving/snapshot_keeper.h"

namespace artifact_bloom {

// What a person or a dashboard wants to know about one catalog.
struct CatalogReport {
  CatalogHead head;
  std::shared_ptr<const Snapshot> snapshot;
  bool is_filtering = false;
  bool is_loading = false;
  bool is_too_large = false;
  // The last load's failure, and what keeps an attached catalog from being ready. May be empty.
  std::string load_problem;
  std::string attachment_problem;
  Duration snapshot_age{};
  Duration confirmation_age{};
  Duration journal_lag{};
};

// One served catalog, and its only publisher. Each poll starts a step on the shared threads, and
// steps never overlap. Thread-safe.
class Coordinator : public std::enable_shared_from_this<Coordinator> {
 public:
  // Gets a snapshot at least as new as the call, or null if there is none.
  using SyncCallback = std::function<void(const StatusOr<std::shared_ptr<const Snapshot>>&)>;

  Coordinator(const CoordinatorContext& context, Poller& poller, const CatalogHead& head);

  KeyNormalization normalization() const { return normalization_; }
  CatalogCounters& counters() { return *counters_; }
  CatalogReport Report() const;

  // Null if there is none, or if it is unconfirmed for too long.
  std::shared_ptr<const Snapshot> UsableSnapshot(TimePoint now) const {
    return publisher_.ConfirmedSince(now - context_.options.max_staleness);
  }
  // False while an attached catalog's versions do not speak for its table.
  bool IsReadable(TimePoint now) const {
    return readable_as_of_.load() >= now - context_.options.max_staleness;
  }

  // Reads the primary's head, has the journal sealed and follows. Fails with UNAVAILABLE if that
  // takes longer than `patience`. `done` runs on another thread, or at once after Close.
  void Sync(const CallLimits& limits, Duration patience, SyncCallback done);
  void Rebuild(StatusCallback done);
  // For one who knows that the snapshot is behind or of a lost history.
  void Distrust();

  // For the registry.
  void OnPoll(const PollMark& mark, StatusOr<CatalogHead> head);
  void Close(const Status& cause);

 private:
  struct Waiter {
    uint64_t sequence;
    CallLimits limits;
    TimePoint give_up_at;
    SyncCallback done;
  };
  struct Inbox {
    PollMark mark;
    std::optional<StatusOr<CatalogHead>> head;
    std::vector<Waiter> waiters;
    std::vector<StatusCallback> rebuilds;
    Status closed;
  };

  void ScheduleStep();
  void Step();
  void Advance(const PollMark& mark, CatalogHead head);
  Status WhyNotReady(const CatalogHead& head) const;
  void Release(uint64_t sequence, const StatusOr<std::shared_ptr<const Snapshot>>& result);
  void ReleaseImpatient();

  const CoordinatorContext& context_;
  Poller& poller_;
  const std::string name_;
  const KeyNormalization normalization_;
  const TimePoint created_at_;
  const std::shared_ptr<CatalogCounters> counters_ = std::make_shared<CatalogCounters>();
  Publisher publisher_;
  std::atomic<TimePoint> readable_as_of_;

  mutable std::mutex mutex_;
  Inbox inbox_;
  bool is_stepping_ = false;
  CatalogReport report_;
  TimePoint covered_at_ = kLongAgo;

  // For steps alone.
  JournalKeeper journal_;
  SnapshotKeeper snapshots_;
  std::vector<Waiter> waiters_;
};

}  // namespace artifact_bloom
