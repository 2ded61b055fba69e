#pragma once

#include "src/service/admin/catalog_service.h"
#include "src/service/collection/collection_service.h"
#include "src/service/collection/lease_service.h"
#include "src/service/history/history_service.h"
#include "src/service/read/existence_service.h"
#include "src/service/write/set_service.h"

namespace artifact_bloom {

// The interfaces through which the services reach the database, the snapshot folder and the stores.
struct Storage {
  ExactLookup& lookup;
  ChangeLog& change_log;
  CatalogWriter& writer;
  CatalogAdmin& admin;
  HeadStore& heads;
  AttachmentStore& attachment_store;
  HistoryReader& history_reader;
  // Null without --snapshot-dir.
  SnapshotArchive* archive = nullptr;
  // Null without --confirm-url.
  StoreConfirmer* confirmer = nullptr;
  // This may be null if there are never any feeds.
  FeedRecords* feed_records = nullptr;
  // Either may be null in a test that makes no call to its service.
  LeaseStore* leases = nullptr;
  CollectionStore* collections = nullptr;
};

struct CoreOptions {
  ServingOptions serving;
  ServiceOptions service;
  Duration audit_interval = AttachmentOptions().audit_interval;
  FeedSetups feeds;
};

// Everything in src/, wired together and running. The front ends call its services. Thread-safe.
class Services {
 public:
  Services(const CoreOptions& options, const Storage& storage, const Clock& clock)
      : poller_(clock, options.serving.poll_interval),
        // A little under the poll's interval, so that every poll finds a flush due.
        attachments_({options.service.read_only, options.serving.poll_interval * 3 / 4,
                      options.audit_interval},
                     storage.attachment_store, poller_, threads_, clock),
        heads_(storage.heads, attachments_, NamesOf(options.feeds)),
        registry_(ServingOptionsOf(options), poller_, heads_, storage.change_log, storage.archive,
                  threads_, clock),
        budget_(options.service.max_request_bytes),
        existence_(options.service, registry_, storage.lookup, storage.confirmer, threads_, clock),
        feeds_(options.service, storage.feed_records, storage.writer, registry_, clock),
        catalogs_(options.service, registry_, attachments_, feeds_, storage.admin, threads_, clock),
        writes_(options.service, registry_, feeds_, storage.writer, budget_, threads_, clock),
        sets_(registry_, writes_),
        history_(existence_, registry_, storage.history_reader, threads_, clock),
        leases_(options.service, storage.leases, registry_, existence_, threads_, clock),
        collections_(options.service, storage.collections, registry_, threads_, clock) {
    feeds_.SetFeeds(options.feeds);
  }
  // Requires that every call has ended, or its caller has gone.
  ~Services() {
    registry_.Stop();
    attachments_.Stop();
    threads_.Join();
  }

  // Replaces the feeds that the options gave. Never blocks.
  void SetFeeds(const FeedSetups& feeds) {
    heads_.SetFedCatalogs(NamesOf(feeds));
    feeds_.SetFeeds(feeds);
    poller_.RequestAll();
  }

  ExistenceService& existence() { return existence_; }
  CatalogService& catalogs() { return catalogs_; }
  WriteService& writes() { return writes_; }
  SetService& sets() { return sets_; }
  FeedService& feeds() { return feeds_; }
  HistoryService& history() { return history_; }
  LeaseService& leases() { return leases_; }
  CollectionService& collections() { return collections_; }
  RequestBudget& budget() { return budget_; }
  Registry& registry() { return registry_; }
  // To pass on hints that a catalog has changed.
  Poller& poller() { return poller_; }

 private:
  static ServingOptions ServingOptionsOf(const CoreOptions& options) {
    ServingOptions serving = options.serving;
    // So a server can stay down for three quarters of the retention, and still start from its
    // files.
    serving.merge_interval = options.service.retention.value_or(kDefaultRetention) / 4;
    return serving;
  }
  static std::set<std::string> NamesOf(const FeedSetups& feeds) {
    std::set<std::string> names;
    for (const auto& [name, feed] : feeds) names.insert(name);
    return names;
  }

  Threads threads_;
  Poller poller_;
  AttachmentKeeper attachments_;
  HeadReader heads_;
  Registry registry_;
  RequestBudget budget_;
  ExistenceService existence_;
  FeedService feeds_;
  CatalogService catalogs_;
  WriteService writes_;
  SetService sets_;
  HistoryService history_;
  LeaseService leases_;
  CollectionService collections_;
};

}  // namespace artifact_bloom
