#pragma once

#include <memory>
#include <thread>

#include "loader/catalog/change_log.h"
#include "loader/catalog/lister.h"
#include "loader/store/http_confirmer.h"
#include "postgres/admin.h"
#include "postgres/feed_ledger.h"
#include "postgres/lookup.h"
#include "postgres/mirror/mirror.h"
#include "postgres/writer.h"
#include "server/options.h"

namespace artifact_bloom {

// All that stands behind the front ends, wired together and running.
class Backend {
 public:
  static StatusOr<std::unique_ptr<Backend>> Start(const ServerOptions& options);
  // Requires that no call is in progress.
  ~Backend() = default;

  Pool& primary() { return cluster_->primary(); }
  Services& services() { return *services_; }

 private:
  Backend(std::unique_ptr<Cluster> cluster, size_t scan_connections)
      : cluster_(std::move(cluster)), change_log_(*cluster_, scan_connections) {}

  const std::unique_ptr<Cluster> cluster_;
  PostgresChangeLog change_log_;
  PostgresLookup lookup_{*cluster_};
  PostgresWriter writer_{primary()};
  PostgresAdmin admin_{primary()};
  PostgresMirror mirror_{primary()};
  PostgresLister lister_{primary()};
  PostgresFeedLedger feed_ledger_{primary()};
  std::unique_ptr<SnapshotArchive> archive_;
  std::unique_ptr<HttpConfirmer> confirmer_;
  std::unique_ptr<Services> services_;
  std::jthread listener_;
};

}  // namespace artifact_bloom
