#pragma once

#include "postgres/client/pool.h"
#include "src/catalog/writer.h"

namespace artifact_bloom {

class PostgresWriter final : public CatalogWriter {
 public:
  explicit PostgresWriter(Pool& primary) : pool_(primary) {}

  StatusOr<CatalogState> ReadState(const std::string& catalog) override;
  StatusOr<std::vector<Totals>> Apply(const std::string& catalog, const UpdateGroup& group,
                                      Pace pace, const CallLimits& caller) override;
  Status Stage(const ImportPlan& plan, std::span<const Digest> digests,
               const CallLimits& caller) override;
  StatusOr<WriteResult> Commit(const ImportPlan& plan, const ImportCommit& commit,
                               const CallLimits& caller) override;
  void Discard(const ImportPlan& plan) override;

 private:
  Pool& pool_;
};

}  // namespace artifact_bloom
