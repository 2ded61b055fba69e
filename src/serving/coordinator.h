#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "src/serving/poller.h"
#include "src/serving/snapshot_keeper.h"
#include "src/serving/waiters.h"

namespace artifact_bloom {

// What a person or a dashboard wants to know about how one catalog is served.
struct ServingReport {
  CatalogHead head;
  std::shared_ptr<const Snapshot> snapshot;
  bool is_readable = false;
  bool is_filtering = false;
  bool is_loading = false;
  bool is_too_large = false;
  uint64_t known_set_bytes = 0;
  // Why the last load or follow failed, or OK.
  Status problem;
  Duration snapshot_age{};
  Duration confirmation_age{};
};

// One served catalog, and its only publisher. Thread-safe.
//
// Other threads leave their news in an inbox. A *step* takes all of it, and acts on it; steps never
// overlap. docs/architecture.md follows one `latest` read through a step.
class Coordinator : public std::enable_shared_from_this<Coordinator> {
 public:
  Coordinator(const ServingContext& context, Poller& poller, const Reading& first);

  const std::string& name() const { return name_; }
  uint64_t id() const { return id_; }
  KeyNormalization normalization() const { return normalization_; }
  CatalogCounters& counters() { return *counters_; }
  ServingReport Report() const;

  // Null if there is none, or if it is unconfirmed for too long.
  std::shared_ptr<const Snapshot> UsableSnapshot(TimePoint now) const {
    return publisher_.ConfirmedSince(now - context_.options.max_staleness);
  }
  bool MayUseKnownSet(TimePoint now) const {
    return publisher_.confirmed_at() >= now - context_.options.known_set_staleness();
  }
  // False while the catalog's versions do not speak for its store, or trail it by too long.
  bool IsReadable(TimePoint now) const {
    return readable_as_of_.load() >= now - context_.options.max_staleness;
  }

  // Waits until the catalog holds every write that was committed before this call. Fails with
  // UNAVAILABLE if that takes longer than `patience`. `done` may run on any thread.
  void Sync(const CallLimits& limits, Duration patience, SyncCallback done);
  // Calls `done` once this server's reads include a write that it has just committed.
  void AwaitVisible(std::function<void()> done);
  // The same, for a write whose changes since a revision are known. It seldom needs a query.
  void Include(const Revision& since, Changes changes, std::function<void()> done);
  // A stop is requested on it when this server next learns of another head, or the catalog goes.
  std::stop_token NextChange() const;

  // Never blocks, and may drop what it is given.
  void Offer(Sighting sighting);
  void Rebuild(StatusCallback done);
  // Withholds the snapshot until a poll confirms it. For a caller that has found the snapshot to be
  // behind, or of a lost history.
  void Distrust();

  // The registry calls these: after each poll, and when the catalog or the server goes away.
  void OnPoll(const PollMark& mark, StatusOr<Reading> reading);
  void Close(const Status& cause);

 private:
  struct OwnWrite {
    Revision since;
    Changes changes;
    std::function<void()> done;
  };
  struct PollResult {
    PollMark mark;
    StatusOr<Reading> reading;
  };
  struct Inbox {
    bool needs_step() const { return poll || !own_writes.empty(); }

    // Only the newest, which makes those before it needless.
    std::optional<PollResult> poll;
    std::vector<Waiter> waiters;
    std::vector<StatusCallback> rebuilds;
    std::vector<OwnWrite> own_writes;
    std::vector<Sighting> sightings;
    size_t sighted_digests = 0;
  };

  bool ClaimStep();
  void PostStep();
  void Step();
  void Advance(const PollMark& mark, const Reading& reading);
  void FailPoll(const PollMark& mark, const Status& cause);

  const ServingContext& context_;
  Poller& poller_;
  const std::string name_;
  const uint64_t id_;
  const KeyNormalization normalization_;
  const std::shared_ptr<CatalogCounters> counters_ = std::make_shared<CatalogCounters>();
  Publisher publisher_;
  // Every write that the store had committed by then is in a version that reads can see.
  std::atomic<TimePoint> readable_as_of_;

  mutable std::mutex mutex_;
  Inbox inbox_;
  Status closed_;
  bool is_stepping_ = false;
  TimePoint stepped_at_ = kLongAgo;
  ServingReport report_;
  std::stop_source next_change_;

  // These need no lock: only the thread that has set `is_stepping_` touches them.
  SnapshotKeeper snapshots_;
  Waiters waiters_;
};

}  // namespace artifact_bloom
