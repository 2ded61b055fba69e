#pragma once

#include <cstdint>
#include <stop_token>
#include <string>

#include "src/catalog/timeouts.h"

namespace artifact_bloom {

struct AuditResult {
  uint64_t sampled_rows = 0;
  uint64_t mismatches = 0;
};

// Keeps attached catalogs equal to their tables. Thread-safe; every call blocks.
class AttachmentStore {
 public:
  virtual ~AttachmentStore() = default;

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
