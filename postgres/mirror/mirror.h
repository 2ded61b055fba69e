#pragma once

#include "postgres/client/pool.h"
#include "src/catalog/mirror.h"

namespace artifact_bloom {

class PostgresMirror final : public Mirror {
 public:
  explicit PostgresMirror(Pool& primary) : pool_(primary) {}

  StatusOr<std::vector<CatalogState>> ReadStates(
      const std::optional<std::vector<std::string>>& names) override;
  StatusOr<uint64_t> Seal(const std::string& catalog, Pace pace,
                          const std::stop_token& stop) override;
  Status Repair(const std::string& catalog, const std::stop_token& stop) override;
  StatusOr<AuditResult> Audit(const std::string& catalog, const std::stop_token& stop) override;

 private:
  Pool& pool_;
};

}  // namespace artifact_bloom
