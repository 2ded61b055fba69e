#pragma once

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "src/catalog/head.h"
#include "src/catalog/timeouts.h"

namespace artifact_bloom {

enum class AttachmentState : uint8_t { kFilling, kReady, kDirty };

inline std::string_view NameOf(AttachmentState state) {
  if (state == AttachmentState::kReady) return "ready";
  return state == AttachmentState::kFilling ? "filling" : "dirty";
}

// The state of a catalog that is attached to one of the store's tables. Triggers on that table
// write each change to a journal, and a flush turns the journal into a version. The schema calls a
// flush a seal.
struct Attachment {
  std::string table;
  std::string digest_sql;
  std::string where_sql;
  AttachmentState state = AttachmentState::kFilling;
  // Whether the journal has committed rows that no flush has taken yet.
  bool journal_pending = false;
  uint64_t flush_count = 0;
  uint64_t skipped_rows = 0;
  // Why it is not ready, or empty.
  std::string dirty_reason;
  // What a person must do before a reconcile can make it ready, or empty.
  std::string blocker;
  // Whether this server's database role may flush, reconcile and audit.
  bool can_maintain = false;
};

// A catalog's head and its attachment, as one transaction saw them.
struct CatalogState {
  CatalogHead head;
  std::optional<Attachment> attachment;
};

struct AuditResult {
  uint64_t sampled_rows = 0;
  uint64_t mismatches = 0;
};

// Reads the heads of catalogs, and keeps the attached ones equal to their tables. The two go
// together because an attached catalog's head means little without the state of its journal.
// Thread-safe; every call blocks.
class AttachmentStore {
 public:
  virtual ~AttachmentStore() = default;

  // From the primary: those of `names` that exist, or all catalogs.
  virtual StatusOr<std::vector<CatalogState>> ReadStates(
      const std::optional<std::vector<std::string>>& names) = 0;
  virtual StatusOr<HeadSummary> ReadSummary() = 0;

  // Turns the journal into at most one version, and returns the head's version afterwards. Does
  // nothing to a catalog that needs a reconcile.
  virtual StatusOr<uint64_t> Flush(const std::string& catalog, Timeouts timeouts,
                                   const std::stop_token& stop) = 0;

  // Brings a filling or dirty catalog in line with its table.
  virtual Status Repair(const std::string& catalog, const std::stop_token& stop) = 0;

  // Checks a sample of a ready catalog's table. A mismatch makes the catalog dirty.
  virtual StatusOr<AuditResult> Audit(const std::string& catalog, const std::stop_token& stop) = 0;
};

}  // namespace artifact_bloom
