#pragma once

#include "postgres/client/cluster.h"
#include "src/catalog/change_log.h"

namespace artifact_bloom {

// The catalog's loader: it scans whole catalogs out of PostgreSQL, on a replica if there is one,
// and reads their changes from the primary. Thread-safe.
class PostgresChangeLog final : public ChangeLog {
 public:
  PostgresChangeLog(Cluster& cluster, size_t scan_connections)
      : cluster_(cluster), scan_connections_(scan_connections) {}

  StatusOr<Changes> ReadChanges(const std::string& catalog, const ChangeRange& range,
                                const std::stop_token& stop) override;
  Status Scan(const std::string& catalog, ScanSink& sink, const std::stop_token& stop) override;
  StatusOr<bool> RecordRestore(const CatalogHead& head, const Revision& seen,
                               const std::stop_token& stop) override;

 private:
  Status ScanReplica(Replica& replica, const std::string& catalog, ScanSink& sink,
                     const std::stop_token& stop);

  Cluster& cluster_;
  const size_t scan_connections_;
};

}  // namespace artifact_bloom
