#pragma once

#include "postgres/client/pool.h"
#include "src/catalog/admin.h"

namespace artifact_bloom {

class PostgresAdmin final : public CatalogAdmin {
 public:
  explicit PostgresAdmin(Pool& primary) : pool_(primary) {}

  StatusOr<bool> Create(const std::string& catalog, std::optional<KeyNormalization> normalization,
                        const CallLimits& caller) override;
  StatusOr<uint64_t> Drop(const std::string& catalog, bool force, Duration lock_wait,
                          const CallLimits& caller) override;
  Status Prune(Duration retention, const std::stop_token& stop) override;
  StatusOr<std::vector<LockHolder>> ReadLockHolders(const std::stop_token& stop) override;

 private:
  Pool& pool_;
};

}  // namespace artifact_bloom
