#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "postgres/client/pool.h"
#include "src/catalog/head_store.h"

namespace artifact_bloom {

// Calls the functions of schema/functions/heads.sql. Thread-safe.
class PostgresHeadStore final : public HeadStore {
 public:
  explicit PostgresHeadStore(Pool& primary) : pool_(primary) {}

  StatusOr<std::vector<CatalogState>> ReadStates(
      const std::optional<std::vector<std::string>>& names) override;
  StatusOr<std::vector<CatalogState>> ReadStateForReaders(const std::string& name) override;
  StatusOr<HeadSummary> ReadSummary() override;

 private:
  struct LastRead {
    CatalogState state;
    // The state holds for as long as a much cheaper query gives this; see touch_catalog in
    // heads.sql.
    std::string mark;
    // Whether the read before gave the same mark. If not, that query would likely be wasted.
    bool is_at_rest = false;
  };

  Pool& pool_;
  Mutex mutex_;
  std::map<std::string, LastRead> last_reads_ ABSL_GUARDED_BY(mutex_);
};

// Those of `names` that exist, or all catalogs, in one query.
StatusOr<std::vector<CatalogState>> ReadCatalogStates(
    Pool& pool, Lane lane, const std::optional<std::vector<std::string>>& names);
StatusOr<CatalogState> ReadCatalogState(Pool& pool, const std::string& catalog);

}  // namespace artifact_bloom
