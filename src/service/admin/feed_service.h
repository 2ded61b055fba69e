#pragma once

#include <list>
#include <map>
#include <thread>

#include "src/access/caller.h"
#include "src/feed/sync_keeper.h"
#include "src/service/options.h"

namespace artifact_bloom {

struct FeedSetup {
  std::shared_ptr<FeedSource> source;
  FeedOptions options;

  friend bool operator==(const FeedSetup&, const FeedSetup&) = default;
};
// This server's feeds, by catalog.
using FeedSetups = std::map<std::string, FeedSetup>;

struct FeedReport {
  std::string source;
  Duration sync_interval{};
  FeedState state;
  // The events that this server has recorded, ignored, and failed to record.
  uint64_t events = 0;
  uint64_t ignored_events = 0;
  uint64_t failed_events = 0;
  // Deliveries that were refused for their token, and whether the latest delivery was one of them.
  uint64_t refused_events = 0;
  bool is_refusing_events = false;
};

struct EventsCommand {
  std::string catalog;
  std::vector<StoreEvent> events;
  CallLimits limits;
};

struct EventsResult {
  WriteResult written;
  uint64_t ignored = 0;
};

// Keeps catalogs equal to buckets and folders, by syncs and by events. Thread-safe.
class FeedService {
 public:
  using Callback = std::function<void(const StatusOr<EventsResult>&)>;

  // `records` may be null if there will be no feeds.
  FeedService(const ServiceOptions& options, FeedRecords* records, CatalogWriter& writer,
              Registry& registry, const Clock& clock);
  // Requires that every call has ended, or its caller has gone.
  ~FeedService();

  // Never blocks. Calls `done` once, on any thread: after the commit, and once this server's reads
  // include it.
  void Receive(const Caller& caller, EventsCommand command, const Callback& done);

  // Starts the feeds that are new or changed, and stops the others that are not in `setups`. A feed
  // with the same source object and options goes on undisturbed. Never blocks.
  void SetFeeds(const FeedSetups& setups);

  // Starts a sync as soon as no other is running. The job shows how it goes.
  StatusOr<std::shared_ptr<SyncJob>> Sync(const Caller& caller, const std::string& catalog,
                                          bool dry_run, bool force);
  // For a delivery of events that was refused because of its token.
  void NoteRefusedEvents(const std::string& catalog);

  // Unset unless this server feeds the catalog.
  std::optional<FeedReport> Report(const std::string& catalog) const;

 private:
  // One running feed.
  struct Feed {
    Feed(const FeedContext& own, const std::string& catalog, std::shared_ptr<FeedSource> from)
        : context(own), source(std::move(from)), syncs(context, catalog, *source, sync_thread) {}

    const FeedContext context;
    const std::shared_ptr<FeedSource> source;
    // Each feed has its own threads, so that a store which hangs delays no other.
    ThreadPool sync_thread{1};
    SyncKeeper syncs;
    std::atomic<uint64_t> events = 0;
    std::atomic<uint64_t> ignored_events = 0;
    std::atomic<uint64_t> failed_events = 0;
    std::atomic<uint64_t> refused_events = 0;
    // It goes back to kLongAgo when a delivery is accepted.
    std::atomic<TimePoint> refused_at = kLongAgo;
    std::atomic<bool> is_removed = false;
    ThreadPool event_threads{4};
  };

  StatusOr<std::shared_ptr<Feed>> Find(const std::string& catalog) const;
  void KeepSyncing(const std::stop_token& stop);
  void MaintainAll(const std::stop_token& stop);

  const Duration write_timeout_;
  FeedRecords* const records_;
  CatalogWriter& writer_;
  Registry& registry_;
  const Clock& clock_;

  mutable Mutex mutex_;
  std::map<std::string, std::shared_ptr<Feed>> feeds_ ABSL_GUARDED_BY(mutex_);
  // These, and the removed ones whose work has yet to end. A feed is destroyed by the thread that
  // maintains the feeds, since it cannot join its own threads from one of them.
  std::list<std::shared_ptr<Feed>> alive_ ABSL_GUARDED_BY(mutex_);
  std::jthread keeper_;
};

}  // namespace artifact_bloom
