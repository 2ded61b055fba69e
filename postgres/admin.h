#pragma once

#include "postgres/client/pool.h"
#include "src/catalog/admin.h"

namespace artifact_bloom {

// Calls the functions of schema/functions/catalogs.sql and prune.sql, and those that report on the
// database. Thread-safe.
class PostgresAdmin final : public CatalogAdmin {
 public:
  explicit PostgresAdmin(Pool& primary) : pool_(primary) {}

  StatusOr<bool> Create(const std::string& catalog, const CatalogSettings& settings,
                        const CallLimits& caller) override;
  StatusOr<uint64_t> Drop(const std::string& catalog, bool force, Duration lock_wait,
                          const CallLimits& caller, const std::string& origin) override;
  StatusOr<bool> EndFeed(const std::string& catalog, const CallLimits& caller) override;
  StatusOr<std::map<std::string, FeedSummary>> ReadFeedSummaries(const CallLimits& caller) override;
  StatusOr<Duration> AgreeOnRetention(std::optional<Duration> wanted,
                                      const std::stop_token& stop) override;
  Status Prune(Duration retention, const std::stop_token& stop) override;
  StatusOr<std::vector<LockHolder>> ReadLockHolders(const std::stop_token& stop) override;
  StatusOr<std::map<std::string, CollectionCounts>> ReadCollectionCounts(
      const CallLimits& caller) override;
  StatusOr<uint64_t> ReadSizeBytes(const CallLimits& caller) override;

 private:
  Pool& pool_;
};

}  // namespace artifact_bloom
