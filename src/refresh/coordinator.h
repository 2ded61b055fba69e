#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "src/refresh/poller.h"
#include "src/refresh/restore_watch.h"
#include "src/refresh/snapshot_keeper.h"
#include "src/refresh/waiters.h"
#include "src/util/mutex.h"

namespace artifact_bloom {

// What a person or a dashboard wants to know about how one catalog is served.
struct ServingReport {
  CatalogHead head;
  std::shared_ptr<const Snapshot> snapshot;
  bool is_readable = false;
  bool is_restored = false;
  bool is_filtering = false;
  bool is_loading = false;
  bool is_too_large = false;
  // False with --max-cache-bytes 0.
  bool wants_exact_set = false;
  // Why the last load or follow failed, or OK.
  Status problem;
  Duration snapshot_age{};
  Duration confirmation_age{};
};

// Keeps one catalog's snapshot up to date, and makes `latest` reads wait for it. It is the only
// publisher of that snapshot. Thread-safe.
//
// Other threads leave their news in an inbox: the result of a poll, a read that waits, a write that
// this server has committed. ProcessInbox takes all of it and acts on it, on one thread at a time,
// so the snapshot is changed without a lock. docs/architecture.md follows a `latest` read through
// it.
class Coordinator : public std::enable_shared_from_this<Coordinator> {
 public:
  Coordinator(const ServingContext& context, Poller& poller, const Reading& first);

  const std::string& name() const { return name_; }
  const RandomId& identity() const { return identity_; }
  Algorithm algorithm() const { return algorithm_; }
  KeyNormalization normalization() const { return normalization_; }
  CatalogCounters& counters() { return *counters_; }
  ServingReport Report() const;

  // Null if there is none, or if it is unconfirmed for too long.
  std::shared_ptr<const Snapshot> UsableSnapshot(TimePoint now) const {
    return publisher_.ConfirmedSince(now - context_.options.max_staleness);
  }
  // Whether the database has confirmed the snapshot so recently that "present" needs no query.
  bool MayUseExactSet(TimePoint now) const {
    return publisher_.confirmed_at() >= now - context_.options.exact_set_staleness();
  }
  // False while an attached catalog is filling or dirty, or lags behind its table by more than
  // --max-staleness, and while a fed catalog awaits its first sync.
  bool IsReadable(TimePoint now) const {
    return readable_as_of_.load() >= now - context_.options.max_staleness;
  }

  RestoreWatch& restores() { return restores_; }

  // Calls `done`, on any thread, once the catalog has every write that was committed before this
  // call. It fails with UNAVAILABLE if that takes longer than `timeout`.
  void AwaitLatest(const CallLimits& limits, Duration timeout, LatestCallback done);
  // Calls `done` once this server's reads include a write that it has just committed.
  void AwaitVisible(std::function<void()> done);
  // The same for a write that is known to have made `changes` after `since`. If the snapshot is at
  // `since`, they are applied without a query.
  void Include(const Revision& since, Changes changes, std::function<void()> done);
  // As far as this server knows, from its polls and its own writes.
  LastWrite last_write() const;
  void NoteOwnWrite(const LastWrite& write);
  struct NewestHead {
    // As far as this server knows.
    Revision revision;
    // A stop is requested on it when this server learns of another head, or the catalog goes.
    std::stop_token next_change;
  };
  NewestHead ReadNewestHead() const;

  // Scans the catalog, and calls `done` when the new snapshot is in use or the scan has failed.
  void Rebuild(StatusCallback done);
  // Keeps requests from using the snapshot until a poll has confirmed it again. It is for a caller
  // that has found the snapshot to be behind, or to be of a history that a restore has lost.
  void Suspend();
  // Asks for a poll of the catalog. It is for a caller that has found the digest file damaged.
  void Wake() { poller_.Request(name_); }

  // The registry calls these: after each poll, and when the catalog or the server goes away.
  void OnPoll(const PollStart& start, StatusOr<Reading> reading);
  void Close(const Status& cause);
  // A cheap stand-in for OnPoll. If the catalog has nothing to do, and its head is among those that
  // the poll found, this confirms the snapshot and returns true. Otherwise it does nothing.
  bool ConfirmIfIdle(const PollStart& start, const absl::flat_hash_set<CommitId>& heads);

 private:
  struct OwnWrite {
    Revision since;
    Changes changes;
    std::function<void()> done;
  };
  struct PollResult {
    PollStart start;
    StatusOr<Reading> reading;
  };
  struct Inbox {
    bool needs_processing() const { return poll || !own_writes.empty(); }

    // Only the latest poll is kept, since it tells all that the earlier ones would.
    std::optional<PollResult> poll;
    std::vector<Waiter> waiters;
    std::vector<StatusCallback> rebuilds;
    std::vector<OwnWrite> own_writes;
  };

  bool ClaimProcessing() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void PostProcessing();
  void ProcessInbox();
  void Advance(const PollStart& start, const Reading& reading);
  void FailPoll(const PollStart& start, const Status& cause);

  const ServingContext& context_;
  Poller& poller_;
  const std::string name_;
  const RandomId identity_;
  const Algorithm algorithm_;
  const KeyNormalization normalization_;
  const std::shared_ptr<CatalogCounters> counters_ = std::make_shared<CatalogCounters>();
  Publisher publisher_;
  RestoreWatch restores_;
  // Every write that the store had committed by this time is in a version that reads can see. It is
  // the end of time for a catalog that is written directly, and kLongAgo for one that cannot be
  // read.
  std::atomic<TimePoint> readable_as_of_;

  mutable Mutex mutex_;
  Inbox inbox_ ABSL_GUARDED_BY(mutex_);
  Status closed_ ABSL_GUARDED_BY(mutex_);
  bool is_processing_ ABSL_GUARDED_BY(mutex_) = false;
  ServingReport report_ ABSL_GUARDED_BY(mutex_);
  LastWrite last_write_ ABSL_GUARDED_BY(mutex_);
  Revision newest_head_ ABSL_GUARDED_BY(mutex_);
  std::stop_source next_change_ ABSL_GUARDED_BY(mutex_);
  // Unless the head moves or something arrives in the inbox, there is nothing to do before this
  // time.
  TimePoint idle_until_ ABSL_GUARDED_BY(mutex_) = kLongAgo;

  // These two need no lock, since only the thread that has set `is_processing_` touches them.
  SnapshotKeeper snapshots_;
  Waiters waiters_;
};

}  // namespace artifact_bloom
