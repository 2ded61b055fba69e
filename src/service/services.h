#pragma once

#include "src/service/catalog_service.h"
#include "src/service/existence_service.h"
#include "src/service/listing_service.h"

namespace artifact_bloom {

// Where catalogs and their content are kept.
struct Storage {
  ExactLookup& lookup;
  ChangeLog& change_log;
  CatalogWriter& writer;
  CatalogAdmin& admin;
  Mirror& mirror;
  Lister& lister;
  // These two may be null.
  SnapshotArchive* archive = nullptr;
  StoreConfirmer* confirmer = nullptr;
  // The second may be null if the first is empty.
  FeedSources feed_sources;
  FeedLedger* feed_ledger = nullptr;
};

struct CoreOptions {
  ServingOptions serving;
  ServiceOptions service;
  Duration audit_interval = MirrorOptions().audit_interval;
  FeedOptions feeds;
};

// Everything in src/, wired together and running. Front ends call the services.
class Services {
 public:
  Services(const CoreOptions& options, const Storage& storage, const Clock& clock)
      : poller_(clock, options.serving.poll_interval),
        // A little under the poll's interval, so that every poll finds a seal due.
        mirrors_({options.service.read_only, options.serving.poll_interval * 3 / 4,
                  options.audit_interval, NamesOf(storage.feed_sources)},
                 storage.mirror, poller_, clock),
        registry_(options.serving, poller_, mirrors_, storage.change_log, storage.archive, clock),
        budget_(options.service.max_request_bytes),
        existence_(options.service, registry_, storage.lookup, storage.confirmer, clock),
        feeds_(options.feeds, options.service, storage.feed_sources, storage.feed_ledger,
               storage.writer, registry_, clock),
        catalogs_(options.service, registry_, mirrors_, feeds_, storage.writer, storage.admin,
                  budget_, clock),
        listings_(existence_, registry_, storage.lister, clock) {}
  // Requires that every call has ended, or its caller has gone.
  ~Services() { registry_.Stop(); }

  ExistenceService& existence() { return existence_; }
  CatalogService& catalogs() { return catalogs_; }
  FeedService& feeds() { return feeds_; }
  ListingService& listings() { return listings_; }
  RequestBudget& budget() { return budget_; }
  Registry& registry() { return registry_; }
  // To pass on hints that a catalog has changed.
  Poller& poller() { return poller_; }

 private:
  static std::set<std::string> NamesOf(const FeedSources& sources) {
    std::set<std::string> names;
    for (const auto& [name, source] : sources) names.insert(name);
    return names;
  }

  Poller poller_;
  MirrorKeeper mirrors_;
  Registry registry_;
  RequestBudget budget_;
  ExistenceService existence_;
  FeedService feeds_;
  CatalogService catalogs_;
  ListingService listings_;
};

}  // namespace artifact_bloom
