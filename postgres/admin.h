#pragma once

#include "postgres/client/pool.h"
#include "src/catalog/admin.h"

namespace artifact_bloom {

class PostgresAdmin final : public CatalogAdmin {
 public:
  explicit PostgresAdmin(Pool& primary) : pool_(primary) {}

  Status Prune(Duration retention, const std::stop_token& stop) override;
  StatusOr<std::vector<LockHolder>> ReadLockHolders(const std::stop_token& stop) override;

 private:
  Pool& pool_;
};

}  // namespace artifact_bloom
