#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "src/serving/coordinator.h"

namespace artifact_bloom {

// Keeps one coordinator for each catalog in the database, and the threads that they share.
// Thread-safe.
class Registry {
 public:
  using Catalogs = std::map<std::string, std::shared_ptr<Coordinator>, std::less<>>;
  using FindCallback = std::function<void(const StatusOr<std::shared_ptr<Coordinator>>&)>;

  // `store` may be null.
  Registry(const CoordinatorOptions& options, CatalogSource& source, SnapshotStore* store,
           const Clock& clock);
  ~Registry() { Stop(); }

  // Fails what waits, cancels loads, lets a save end, and joins the threads.
  void Stop();

  const CoordinatorOptions& options() const { return context_.options; }
  std::shared_ptr<const Catalogs> catalogs() const { return catalogs_.load(); }
  // Null if no poll has seen it.
  std::shared_ptr<Coordinator> Find(std::string_view name) const;
  // Looks in the database for a catalog that Find does not know. `done` may run on any thread.
  void Discover(const std::string& name, FindCallback done);

  // A hint that a catalog has changed, or that any may have.
  void Wake(const std::string& name) { poller_.Request(name); }
  void WakeAll() { poller_.RequestAll(); }

  void AwaitFirstPoll() const { has_polled_.wait(false); }
  // The outcome of the last poll.
  Status database_status() const;
  // Whether any read could be answered.
  bool CanAnswer() const;

 private:
  struct Discovery {
    uint64_t sequence;
    std::string name;
    FindCallback done;
  };

  void OnPoll(const Poll& poll);
  void Apply(const Poll& poll);
  void NoteDatabaseStatus(const Status& status);
  void FinishDiscoveries(uint64_t sequence, const Status& status);
  void PruneIfDue(const std::vector<CatalogHead>& heads);

  std::stop_source stop_;
  ThreadPool followers_{4};
  ThreadPool scans_{1};
  ThreadPool maintenance_{2};
  const CoordinatorContext context_;
  Poller poller_;
  std::atomic<std::shared_ptr<const Catalogs>> catalogs_{std::make_shared<const Catalogs>()};

  mutable std::mutex mutex_;
  std::vector<Discovery> discoveries_;
  Status database_status_ = Unavailable("the database has not been read yet");
  std::atomic<bool> has_polled_ = false;

  // For the poller's thread alone.
  BackgroundJob<Status> prune_;
  TimePoint prune_due_at_ = kLongAgo;
};

}  // namespace artifact_bloom
