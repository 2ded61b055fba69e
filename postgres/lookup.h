#pragma once

#include "postgres/client/cluster.h"
#include "src/catalog/lookup.h"

namespace artifact_bloom {

class PostgresRepository final : public ExactRepository {
 public:
  explicit PostgresRepository(Cluster& cluster) : cluster_(cluster) {}

  StatusOr<Answers> Lookup(const LookupPin& pin, std::span<const Digest> digests,
                           const CallLimits& limits) override;

 private:
  Cluster& cluster_;
};

}  // namespace artifact_bloom
