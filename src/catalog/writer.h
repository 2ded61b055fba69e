#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/catalog/mirror.h"
#include "src/digest/digest.h"
#include "src/util/time.h"

namespace artifact_bloom {

// No digest is in both lists.
struct Update {
  std::span<const Digest> add;
  std::span<const Digest> remove;
};

struct UpdateGroup {
  std::vector<Update> updates;
  // If set, it is asked last of all, with the catalog locked. An error leaves the catalog as it
  // was.
  std::function<Status()> may_commit;
  // If set, a catalog with another CatalogHead::id gives Cause::kRemade.
  std::optional<uint64_t> catalog_id;
};

struct WriteResult {
  Revision revision;
  uint64_t added = 0;
  uint64_t removed = 0;
  // Why a dry run would be refused without force, or empty.
  std::string warning;
};

// The moment before a listing was made. A replace leaves alone every digest that a write named
// afterwards, whether or not that write changed it.
struct ListingBase {
  Revision revision;
  // CatalogHead::repeat_count. Unset: every repeat at that version counts as afterwards.
  std::optional<uint64_t> repeat_count;
};

inline ListingBase BaseAt(const CatalogHead& head) { return {head.revision, head.repeat_count}; }

enum class ImportMode : uint8_t { kAdd, kRemove, kReplace };

struct ImportPlan {
  std::string catalog;
  // Tells this import's staged digests from those of others. Below 2^63.
  uint64_t id = 0;
  ImportMode mode = ImportMode::kAdd;
  // These three are for kReplace.
  ListingBase base;
  bool dry_run = false;
  bool force = false;
  // As for a group of updates.
  std::optional<uint64_t> catalog_id;
  // For a sync: what it may remove without force, in place of half.
  std::optional<uint64_t> most_removed_percent;
};

struct ImportCommit {
  uint64_t staged_count = 0;
  // The longest wait for the catalog's lock.
  Duration lock_wait{};
  // As for a group of updates.
  std::function<Status()> may_commit;
};

// Changes catalogs that are not attached. Thread-safe; every call blocks. A caller that leaves
// before the commit has changed nothing, and a result means that the write is durable.
class CatalogWriter {
 public:
  virtual ~CatalogWriter() = default;

  // From the primary.
  virtual StatusOr<CatalogState> ReadState(const std::string& catalog) = 0;

  // Applies the updates in order and in one transaction, each as a version of its own if it changes
  // anything. Returns the head that it found, and then the head after each update.
  virtual StatusOr<std::vector<Totals>> Apply(const std::string& catalog, const UpdateGroup& group,
                                              Pace pace, const CallLimits& caller) = 0;

  // A write of any size: staged in parts, which hold no lock, and committed as one version.
  virtual Status Stage(const ImportPlan& plan, std::span<const Digest> digests,
                       const CallLimits& caller) = 0;
  virtual StatusOr<WriteResult> Commit(const ImportPlan& plan, const ImportCommit& commit,
                                       const CallLimits& caller) = 0;
  // Pruning removes what this fails to.
  virtual void Discard(const ImportPlan& plan) = 0;
};

}  // namespace artifact_bloom
