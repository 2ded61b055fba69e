#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "src/refresh/coordinator.h"
#include "src/refresh/head_reader.h"
#include "src/util/mutex.h"

namespace artifact_bloom {

// Knows all catalogs of the database. It keeps a coordinator for each, and hands each the results
// of polls. Requests find their catalog here. Thread-safe.
class Registry {
 public:
  using Catalogs = std::map<std::string, std::shared_ptr<Coordinator>, std::less<>>;
  using FindCallback = std::function<void(const StatusOr<std::shared_ptr<Coordinator>>&)>;

  // Starts the poller. `archive` may be null.
  Registry(const ServingOptions& options, Poller& poller, HeadReader& heads, ChangeLog& change_log,
           SnapshotArchive* archive, Threads& threads, const Clock& clock);

  // Fails what waits, and cancels loads. Call it, and then join the threads, before this is
  // destroyed.
  void Stop();

  const ServingOptions& options() const { return context_.options; }
  std::shared_ptr<const Catalogs> catalogs() const { return catalogs_.load(); }
  // Gives null if no poll has seen a catalog of this name yet.
  std::shared_ptr<Coordinator> Find(std::string_view name) const;
  // Like Find, but looks in the database for a catalog that Find does not know. `done` may run on
  // any thread.
  void Discover(const std::string& name, FindCallback done);
  // The same, but always as of a poll that begins after this call.
  void Refresh(const std::string& name, FindCallback done);

  void AwaitFirstPoll() const { has_polled_.wait(false); }
  // The outcome of the last poll.
  Status database_status() const;
  // Whether any read could be answered.
  bool CanAnswer() const;

 private:
  // A caller that waits to learn from the poll with this number whether a catalog exists.
  struct Discovery {
    uint64_t sequence;
    std::string name;
    FindCallback done;
  };

  bool RunPoll(Poll poll);
  Status LeaveOutIdleCatalogs(Poll& poll);
  std::shared_ptr<const Catalogs> MatchCatalogs(const Poll& poll,
                                                std::span<const Reading> readings);
  void NoteDatabaseStatus(const Status& status);
  void FinishDiscoveries(uint64_t sequence, const Status& status);

  std::stop_source stop_;
  CacheBudget cache_budget_;
  KeyedQueue file_chores_;
  const ServingContext context_;
  Poller& poller_;
  HeadReader& heads_;
  std::atomic<std::shared_ptr<const Catalogs>> catalogs_{std::make_shared<const Catalogs>()};
  // Only the poller's thread uses this.
  TimePoint full_poll_due_at_ = kLongAgo;

  mutable Mutex mutex_;
  std::vector<Discovery> discoveries_ ABSL_GUARDED_BY(mutex_);
  Status database_status_ ABSL_GUARDED_BY(mutex_) =
      Unavailable("the database has not been read yet");
  std::atomic<bool> has_polled_ = false;
};

}  // namespace artifact_bloom
