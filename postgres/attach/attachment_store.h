#pragma once

#include <map>

#include "postgres/client/pool.h"
#include "src/catalog/attachment_store.h"
#include "src/util/mutex.h"

namespace artifact_bloom {

// Calls the functions of schema/functions/heads.sql, journal.sql, reconcile.sql and audit.sql.
// Thread-safe.
class PostgresAttachmentStore final : public AttachmentStore {
 public:
  explicit PostgresAttachmentStore(Pool& primary) : pool_(primary) {}

  StatusOr<std::vector<CatalogState>> ReadStates(
      const std::optional<std::vector<std::string>>& names) override;
  StatusOr<HeadSummary> ReadSummary() override;
  StatusOr<uint64_t> Flush(const std::string& catalog, Timeouts timeouts,
                           const std::stop_token& stop) override;
  Status Repair(const std::string& catalog, const std::stop_token& stop) override;
  StatusOr<AuditResult> Audit(const std::string& catalog, const std::stop_token& stop) override;

 private:
  struct LastHead {
    CatalogHead head;
    // Whether the read before gave the same one.
    bool is_at_rest = false;
  };

  StatusOr<bool> IsStillAt(const CatalogHead& head);
  void Remember(std::span<const CatalogState> states, bool are_all);

  Pool& pool_;
  Mutex mutex_;
  // Of the catalogs that are not attached, by name.
  std::map<std::string, LastHead> last_heads_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace artifact_bloom
