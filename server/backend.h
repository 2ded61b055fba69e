#pragma once

#include <memory>
#include <thread>

#include "loader/catalog/change_log.h"
#include "loader/store/http_confirmer.h"
#include "postgres/lookup.h"
#include "server/options.h"

namespace artifact_bloom {

// All that stands behind the listeners, wired together and running.
class Backend {
 public:
  static StatusOr<std::unique_ptr<Backend>> Start(const ServerOptions& options);
  // Requires that no call is in progress.
  ~Backend();

  Pool& primary() { return cluster_->primary(); }
  PostgresSource& source() { return *source_; }
  Registry& registry() { return *registry_; }
  ExistenceService& service() { return *service_; }

 private:
  Backend() = default;

  std::unique_ptr<Cluster> cluster_;
  std::unique_ptr<PostgresSource> source_;
  std::unique_ptr<PostgresRepository> repository_;
  std::unique_ptr<SnapshotStore> store_;
  std::unique_ptr<HttpConfirmer> confirmer_;
  std::unique_ptr<Registry> registry_;
  std::unique_ptr<ExistenceService> service_;
  std::jthread listener_;
};

}  // namespace artifact_bloom
