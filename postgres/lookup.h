#pragma once

#include "postgres/client/cluster.h"
#include "src/catalog/lookup.h"

namespace artifact_bloom {

// Calls the SQL function `lookup`, on a replica if that is safe and otherwise on the primary.
// Thread-safe.
class PostgresLookup final : public ExactLookup {
 public:
  explicit PostgresLookup(Cluster& cluster) : cluster_(cluster) {}

  StatusOr<Answers> Lookup(const LookupPin& pin, std::span<const Digest> digests,
                           const CallLimits& limits) override;

 private:
  Cluster& cluster_;
};

}  // namespace artifact_bloom
