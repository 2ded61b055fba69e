#pragma once

#include "postgres/client/pool.h"
#include "src/catalog/collection_store.h"

namespace artifact_bloom {

// Calls the functions of schema/functions/collector_*.sql.
class PostgresCollectionStore final : public CollectionStore {
 public:
  explicit PostgresCollectionStore(Pool& primary) : pool_(primary) {}

  StatusOr<RunReport> Take(const CollectionCall& call, Duration lock_wait,
                           const CallLimits& caller) override;

 private:
  Pool& pool_;
};

}  // namespace artifact_bloom
