#pragma once

#include <string>

#include "src/snapshot/file_format.h"

namespace artifact_bloom {

// Keeps the last scan of each catalog for a warm start.
class SnapshotArchive {
 public:
  virtual ~SnapshotArchive() = default;
  // NOT_FOUND if there is none.
  virtual StatusOr<LabelledFilter> Load(const std::string& catalog, uint64_t max_bytes) = 0;
  // A failure leaves the previous one whole.
  virtual Status Save(const std::string& catalog, const LabelledFilter& content) = 0;
  // One that stays does no harm, since its commit id is of no other catalog.
  virtual void Forget(const std::string& catalog) = 0;
};

}  // namespace artifact_bloom
