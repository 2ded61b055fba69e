#pragma once

#include <memory>
#include <thread>

#include "loader/change_log.h"
#include "postgres/admin.h"
#include "postgres/attach/attachment_store.h"
#include "postgres/collection_store.h"
#include "postgres/feed_records.h"
#include "postgres/heads.h"
#include "postgres/history_reader.h"
#include "postgres/lease_store.h"
#include "postgres/lookup.h"
#include "postgres/writer.h"
#include "server/options.h"
#include "sources/store/http_confirmer.h"

namespace artifact_bloom {

// Everything behind the front ends: the database's connections, the adapters and the services,
// wired together and running. Only the main thread calls it, but the services that it gives out are
// thread-safe.
class Backend {
 public:
  static StatusOr<std::unique_ptr<Backend>> Start(const ServerOptions& options);
  // Requires that no call is in progress.
  ~Backend() = default;

  Pool& primary() { return cluster_->primary(); }
  Services& services() { return *services_; }

  // Replaces the feeds. After an error they are as they were. Call it from one thread at a time.
  Status SetFeeds(const FeedsByCatalog& feeds);

 private:
  struct OpenStore {
    StoreSettings settings;
    std::shared_ptr<FeedSource> source;
  };

  StatusOr<FeedSetups> OpenFeeds(const FeedsByCatalog& feeds) const;
  Status AdoptFeeds(const FeedsByCatalog& feeds, const FeedSetups& setups, bool is_database_up);

  Backend(std::unique_ptr<Cluster> cluster, size_t scan_connections)
      : cluster_(std::move(cluster)), change_log_(*cluster_, scan_connections) {}

  const std::unique_ptr<Cluster> cluster_;
  PostgresChangeLog change_log_;
  PostgresLookup lookup_{*cluster_};
  PostgresWriter writer_{primary()};
  PostgresAdmin admin_{primary()};
  PostgresHeadStore heads_{primary()};
  PostgresAttachmentStore attachment_store_{primary()};
  PostgresHistoryReader history_reader_{primary()};
  PostgresFeedRecords feed_records_{primary()};
  PostgresLeaseStore leases_{primary()};
  PostgresCollectionStore collections_{primary()};
  std::unique_ptr<SnapshotArchive> archive_;
  std::unique_ptr<HttpConfirmer> confirmer_;
  // The stores that the feeds read, by catalog.
  std::map<std::string, OpenStore> stores_;
  std::unique_ptr<Services> services_;
  std::jthread listener_;
};

}  // namespace artifact_bloom
