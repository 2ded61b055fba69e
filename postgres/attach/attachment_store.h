#pragma once

#include "postgres/client/pool.h"
#include "src/catalog/attachment_store.h"
#include "src/util/mutex.h"

namespace artifact_bloom {

// Calls the functions of schema/functions/journal.sql, reconcile.sql and audit.sql.
// Thread-safe.
class PostgresAttachmentStore final : public AttachmentStore {
 public:
  explicit PostgresAttachmentStore(Pool& primary) : pool_(primary) {}

  StatusOr<uint64_t> Flush(const std::string& catalog, Timeouts timeouts,
                           const std::stop_token& stop) override;
  Status Repair(const std::string& catalog, const std::stop_token& stop) override;
  StatusOr<AuditResult> Audit(const std::string& catalog, const std::stop_token& stop) override;

 private:
  Pool& pool_;
};

}  // namespace artifact_bloom
