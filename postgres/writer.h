#pragma once

#include "postgres/client/pool.h"
#include "src/catalog/writer.h"

namespace artifact_bloom {

// Calls the functions of schema/functions/writes.sql, write_ids.sql, imports.sql and
// import_parts.sql. Thread-safe.
class PostgresWriter final : public CatalogWriter {
 public:
  explicit PostgresWriter(Pool& primary) : pool_(primary) {}

  StatusOr<CatalogState> ReadState(const std::string& catalog) override;
  StatusOr<GroupResult> Apply(const std::string& catalog, const UpdateGroup& group,
                              Timeouts timeouts, const CallLimits& caller) override;
  Status Stage(const ImportPlan& plan, std::span<const Digest> digests,
               const CallLimits& caller) override;
  StatusOr<WriteResult> Commit(const ImportPlan& plan, const ImportCommit& commit,
                               const CallLimits& caller) override;
  void Discard(const ImportPlan& plan) override;

 private:
  // `planned` is the result of commit_import.
  StatusOr<WriteResult> CommitParts(const ImportPlan& plan, const ImportCommit& commit,
                                    const CallLimits& caller, const Row& planned);

  Pool& pool_;
};

}  // namespace artifact_bloom
