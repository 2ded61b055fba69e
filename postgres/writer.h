#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "postgres/client/pool.h"

namespace artifact_bloom {

struct WriteResult {
  Revision revision;
  uint64_t added = 0;
  uint64_t removed = 0;
  // Why a dry run would be refused without force, or empty.
  std::string warning;
};

// Makes at most one version.
StatusOr<WriteResult> UpdateCatalog(Pool& pool, const std::string& catalog,
                                    std::span<const Digest> add, std::span<const Digest> remove,
                                    const CallLimits& caller);

struct ImportPlan {
  enum class Mode : uint8_t { kAdd, kRemove, kReplace };

  std::string catalog;
  Mode mode = Mode::kAdd;
  // For kReplace: what changed after this revision is left alone.
  Revision base;
  bool dry_run = false;
  bool force = false;
};

// A write of any size, in bounded memory. Nothing reaches the catalog before Apply, and no
// connection is held between calls. Not thread-safe.
class Import {
 public:
  Import(Pool& pool, ImportPlan plan, CallLimits caller);
  Import(const Import&) = delete;
  Import& operator=(const Import&) = delete;
  ~Import();

  Status Stage(std::span<const Digest> digests);
  StatusOr<WriteResult> Apply();

 private:
  Status Flush();

  Pool& pool_;
  const ImportPlan plan_;
  const CallLimits caller_;
  const uint64_t id_;
  std::vector<Digest> buffer_;
  uint64_t staged_ = 0;
  bool has_leftovers_ = false;
};

}  // namespace artifact_bloom
