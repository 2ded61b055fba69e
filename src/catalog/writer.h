#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/catalog/head_store.h"
#include "src/catalog/timeouts.h"
#include "src/digest/digest.h"
#include "src/util/time.h"

namespace artifact_bloom {

// Makes a write safe to send twice. A later write to the catalog with the same id changes nothing,
// and gets the first one's result, or INVALID_ARGUMENT if its content differs.
struct WriteId {
  RandomId id{};
  // A hash of what the write asks for.
  Digest content{};
};

// What makes an add safe while a collector runs.
struct UnderLease {
  RandomId lease_id{};
  // A reply's stamp from before the blobs were put, or 0.
  uint64_t stamp = 0;
  // The newest revision that the holder has seen, if it says. If the catalog lacks it, the lease is
  // lost.
  std::optional<Revision> seen;
  // So many at the end of the add were put after a reply had asked for that.
  uint64_t put_again_count = 0;
};

// One small write. No digest is in both of its lists.
struct Update {
  std::span<const Digest> add;
  std::span<const Digest> remove;
  std::optional<WriteId> id;
  // Without this, an add fails with FAILED_PRECONDITION if a collector has claimed one of its
  // digests, or has deleted one within the retention.
  std::optional<UnderLease> lease;
  // Who makes the write, as `log` will show it. It is one line of text.
  std::string origin;
};

// Updates of one catalog that share a transaction, and so one wait for the disk.
struct UpdateGroup {
  std::vector<Update> updates;
  // If set, it is asked last of all. An error leaves the catalog as it was.
  std::function<Status()> may_commit;
  // If set, a catalog with another identity gives Cause::kRemade.
  std::optional<RandomId> catalog_identity;
  // If set, it is asked about each update, by its index, at a moment after which no other write can
  // come first. An update that is no longer wanted is taken for an empty one.
  std::function<bool(size_t)> is_wanted;
  // A guess. If it is right, the group takes one round trip instead of three.
  std::optional<LastWrite> last_write;

  std::vector<Update> WantedUpdates() const {
    std::vector<Update> wanted = updates;
    for (size_t i = 0; is_wanted && i < wanted.size(); ++i) {
      if (!is_wanted(i)) wanted[i] = {};
    }
    return wanted;
  }
};

struct WriteResult {
  Revision revision;
  uint64_t added = 0;
  uint64_t removed = 0;
  // Why a dry run would be refused without force, or empty.
  std::string warning;
  // Whether this is the result of an earlier write with the same id.
  bool was_sent_before = false;
  // For an add under a lease: the digests that it left out, and the stamp for putting blobs again.
  std::vector<Digest> put_again;
  std::vector<Digest> claimed;
  uint64_t stamp = 0;
  // For a replace: how many digests it did not add, since their blobs are on record as gone.
  uint64_t left_out = 0;
  // For an update that was not sent before: the digests that it changed, in no order.
  std::vector<Digest> added_digests;
  std::vector<Digest> removed_digests;
  // The catalog's. WriteService sets it for an update.
  Algorithm algorithm;
};

struct GroupResult {
  // The head that the group found, and the one that it left.
  Revision since;
  Totals end;
  uint64_t no_op_count = 0;
  // One for each update.
  std::vector<WriteResult> results;
};

// The state of a catalog just before the source of a replace was read. The replace leaves alone
// every digest that a write named after that, even a no-op write (invariant 8).
struct ReplaceBase {
  Revision revision;
  // As in CatalogHead. If it is unset, every no-op write at that version counts as a later one.
  std::optional<uint64_t> no_op_count;
};

inline ReplaceBase BaseAt(const CatalogHead& head) { return {head.revision, head.no_op_count}; }

enum class ImportMode : uint8_t { kAdd, kRemove, kReplace };

// Describes a write of any size, whose digests are staged in the database before it commits.
struct ImportPlan {
  std::string catalog;
  // Tells this import's staged digests from those of others. Below 2^63.
  uint64_t id = 0;
  ImportMode mode = ImportMode::kAdd;
  // The base, and the options that only a replace has.
  ReplaceBase base;
  bool dry_run = false;
  bool force = false;
  // As for a group of updates.
  std::optional<RandomId> catalog_identity;
  // For a sync: the share of the catalog that it may remove without force. Otherwise that is half.
  std::optional<uint64_t> most_removed_percent;
  // Whether a large import is committed as many small versions, so that other writes get their
  // turn. If it then fails, its error says how much was committed.
  bool in_parts = false;
};

struct ImportCommit {
  uint64_t staged_count = 0;
  // The longest wait for the catalog's lock.
  Duration lock_wait{};
  // As for a group of updates.
  std::function<Status()> may_commit;
  std::optional<WriteId> id;
  // As for an update.
  std::string origin;
};

// Changes catalogs that are not attached. A result means that the write is durable, and a caller
// that leaves before the catalog is locked has changed nothing (invariant 7). Thread-safe; every
// call blocks.
class CatalogWriter {
 public:
  virtual ~CatalogWriter() = default;

  // From the primary.
  virtual StatusOr<CatalogState> ReadState(const std::string& catalog) = 0;

  // Applies the updates in order and in one transaction, each as a version of its own if it changes
  // anything.
  virtual StatusOr<GroupResult> Apply(const std::string& catalog, const UpdateGroup& group,
                                      Timeouts timeouts, const CallLimits& caller) = 0;

  // A write of any size: staged in chunks, which holds no lock, and then committed.
  virtual Status Stage(const ImportPlan& plan, std::span<const Digest> digests,
                       const CallLimits& caller) = 0;
  virtual StatusOr<WriteResult> Commit(const ImportPlan& plan, const ImportCommit& commit,
                                       const CallLimits& caller) = 0;
  // Deletes what an import has staged. If that fails, pruning deletes it later.
  virtual void Discard(const ImportPlan& plan) = 0;
};

}  // namespace artifact_bloom
