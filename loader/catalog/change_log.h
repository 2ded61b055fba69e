#pragma once

#include "postgres/client/cluster.h"
#include "src/catalog/change_log.h"

namespace artifact_bloom {

class PostgresSource final : public CatalogSource {
 public:
  PostgresSource(Cluster& cluster, size_t scan_connections)
      : cluster_(cluster), scan_connections_(scan_connections) {}

  StatusOr<std::vector<CatalogHead>> ReadHeads(
      const std::optional<std::vector<std::string>>& names) override;
  StatusOr<Changes> ReadChanges(const std::string& catalog, const Revision& since, uint64_t limit,
                                const std::stop_token& stop) override;
  Status Scan(const std::string& catalog, ScanSink& sink, const std::stop_token& stop) override;
  StatusOr<CatalogHead> Seal(const std::string& catalog, const std::stop_token& stop) override;
  Status Repair(const std::string& catalog, const std::stop_token& stop) override;
  Status Prune(Duration retention, const std::stop_token& stop) override;

  StatusOr<CatalogHead> ReadHead(const std::string& catalog);

 private:
  Status ScanReplica(Replica& replica, const std::string& catalog, ScanSink& sink,
                     const std::stop_token& stop);

  Cluster& cluster_;
  const size_t scan_connections_;
};

}  // namespace artifact_bloom
