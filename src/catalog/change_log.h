#pragma once

#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <vector>

#include "src/catalog/head.h"
#include "src/digest/digest.h"
#include "src/util/time.h"

namespace artifact_bloom {

// What happened to a catalog from one revision to a later one.
struct Changes {
  Totals end;
  // Digests that were added in between, and are still live at the end.
  std::vector<Digest> added;
  // Digests that were added in between, and removed again before the end.
  std::vector<Digest> added_then_removed;
  // Digests that were live at the start, and removed in between. One that was then added again is
  // in `added` too. It is unset if there are more than the caller asked for.
  std::optional<std::vector<Digest>> removed;
};

// Which changes to read, and how many the caller is prepared to take.
struct ChangeRange {
  Revision since;
  // Unset: the primary's head.
  std::optional<Revision> until;
  // More additions than this fail with Cause::kTooManyChanges.
  uint64_t most_added = 0;
  uint64_t most_removed = 0;
  // If set, a catalog with another identity fails with Cause::kRemade.
  std::optional<RandomId> catalog_identity;
};

// Receives the digests of a scan.
class ScanSink {
 public:
  virtual ~ScanSink() = default;
  // Called before any Add. A second call discards what was added: the scan starts again.
  virtual Status Begin(const Revision& revision, uint64_t live_count) = 0;
  // Called from several threads at once.
  virtual Status Add(std::span<const Digest> digests) = 0;
};

// Reads a catalog's whole content, and the changes between two of its versions. Snapshots are built
// from these. Thread-safe; every call blocks.
//
// In all interfaces of this folder, a database that cannot be reached gives UNAVAILABLE, and an
// unknown catalog gives NOT_FOUND.
class ChangeLog {
 public:
  virtual ~ChangeLog() = default;

  // Fails with Cause::kLostHistory unless the primary has both revisions of the range, with their
  // commit ids. So a success also confirms the one that the caller started from (invariant 2).
  virtual StatusOr<Changes> ReadChanges(const std::string& catalog, const ChangeRange& range,
                                        const std::stop_token& stop) = 0;

  // Streams the distinct digests that are live at one recent revision.
  virtual Status Scan(const std::string& catalog, ScanSink& sink, const std::stop_token& stop) = 0;

  // Returns whether the catalog of `head` was restored or has lost `seen`, which is not so if that
  // is merely pruned. If it has, this also records it for all servers, unless this one may not
  // write.
  virtual StatusOr<bool> RecordRestore(const CatalogHead& head, const Revision& seen,
                                       const std::stop_token& stop) = 0;
};

}  // namespace artifact_bloom
