#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "src/catalog/head.h"
#include "src/catalog/pace.h"

namespace artifact_bloom {

enum class AttachmentState : uint8_t { kFilling, kReady, kDirty };

inline std::string_view NameOf(AttachmentState state) {
  if (state == AttachmentState::kReady) return "ready";
  return state == AttachmentState::kFilling ? "filling" : "dirty";
}

// How a catalog stands to the store's table that it mirrors.
struct Attachment {
  std::string table;
  std::string digest_sql;
  std::string where_sql;
  AttachmentState state = AttachmentState::kFilling;
  // Whether a ready catalog's table has committed writes that no version holds yet.
  bool journal_pending = false;
  uint64_t seal_count = 0;
  uint64_t skipped_rows = 0;
  // Why it is not ready, or empty.
  std::string dirty_reason;
  // Why no reconcile can help until a person acts, or empty.
  std::string blocker;
  // Whether the database lets this server seal, reconcile and audit.
  bool can_maintain = false;
};

// Both parts are from one database snapshot.
struct CatalogState {
  CatalogHead head;
  std::optional<Attachment> attachment;
};

struct AuditResult {
  uint64_t sampled_rows = 0;
  uint64_t mismatches = 0;
};

// Catalogs together with the tables that some of them mirror. Thread-safe; every call blocks.
class Mirror {
 public:
  virtual ~Mirror() = default;

  // From the primary: those of `names` that exist, or all catalogs.
  virtual StatusOr<std::vector<CatalogState>> ReadStates(
      const std::optional<std::vector<std::string>>& names) = 0;

  // Turns the journal into at most one version, and returns the head's version afterwards. Does
  // nothing to a catalog that needs a reconcile.
  virtual StatusOr<uint64_t> Seal(const std::string& catalog, Pace pace,
                                  const std::stop_token& stop) = 0;

  // Brings a filling or dirty catalog in line with its table.
  virtual Status Repair(const std::string& catalog, const std::stop_token& stop) = 0;

  // Checks a sample of a ready catalog's table. A mismatch makes the catalog dirty.
  virtual StatusOr<AuditResult> Audit(const std::string& catalog, const std::stop_token& stop) = 0;
};

}  // namespace artifact_bloom
