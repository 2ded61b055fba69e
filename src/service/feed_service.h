#pragma once

#include <map>
#include <thread>

#include "src/access/caller.h"
#include "src/feed/sync_keeper.h"
#include "src/service/options.h"

namespace artifact_bloom {

// The sources of this server's feeds, by catalog.
using FeedSources = std::map<std::string, std::shared_ptr<FeedSource>>;

struct FeedReport {
  std::string source;
  Duration sync_interval{};
  FeedState state;
  // This server's events: those that it looked into, ignored, and failed to record.
  uint64_t events = 0;
  uint64_t ignored_events = 0;
  uint64_t failed_events = 0;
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

  // `ledger` may be null if there are no sources.
  FeedService(const FeedOptions& options, const ServiceOptions& service_options,
              const FeedSources& sources, FeedLedger* ledger, CatalogWriter& writer,
              Registry& registry, const Clock& clock);
  // Requires that every call has ended, or its caller has gone.
  ~FeedService();

  // Never blocks. Calls `done` once, on any thread: after the commit, and once this server's reads
  // include it.
  void Receive(const Caller& caller, EventsCommand command, const Callback& done);

  // Unset unless this server feeds the catalog.
  std::optional<FeedReport> Report(const std::string& catalog) const;

 private:
  struct Feed {
    Feed(const FeedContext& context, const std::string& catalog, std::shared_ptr<FeedSource> from,
         Executor& jobs)
        : source(std::move(from)), syncs(context, catalog, *source, jobs) {}

    const std::shared_ptr<FeedSource> source;
    SyncKeeper syncs;
    std::atomic<uint64_t> events = 0;
    std::atomic<uint64_t> ignored_events = 0;
    std::atomic<uint64_t> failed_events = 0;
    // Its own, so that a store which hangs delays no other.
    ThreadPool lookers{4};
  };

  void KeepSyncing(const std::stop_token& stop);

  std::unique_ptr<const FeedContext> context_;
  std::map<std::string, Feed> feeds_;
  ThreadPool syncs_{2};
  std::jthread keeper_;
};

}  // namespace artifact_bloom
