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
  // Live at the end, by an addition in between.
  std::vector<Digest> added;
  // Added in between, and removed again.
  std::vector<Digest> fleeting;
  // Live at the start, and removed in between; some may be in `added` too. Unset if there are more
  // than were asked for.
  std::optional<std::vector<Digest>> removed;
};

struct ChangeRange {
  Revision since;
  // Unset: the primary's head.
  std::optional<Revision> until;
  // More additions than this fail with Cause::kTooManyChanges.
  uint64_t most_added = 0;
  uint64_t most_removed = 0;
};

class ScanSink {
 public:
  virtual ~ScanSink() = default;
  // Called before any Add. A second call discards what was added: the scan starts again.
  virtual Status Begin(const Revision& revision, uint64_t live_count) = 0;
  // Called from several threads at once.
  virtual Status Add(std::span<const Digest> digests) = 0;
};

// A catalog's content and history. Thread-safe; every call blocks. Here and in the other
// interfaces of this folder, a database that cannot be reached gives UNAVAILABLE, and an unknown
// catalog NOT_FOUND.
class ChangeLog {
 public:
  virtual ~ChangeLog() = default;

  // Fails with Cause::kLostHistory unless the primary has both ends.
  virtual StatusOr<Changes> ReadChanges(const std::string& catalog, const ChangeRange& range,
                                        const std::stop_token& stop) = 0;

  // Streams the distinct digests that are live at one recent revision.
  virtual Status Scan(const std::string& catalog, ScanSink& sink, const std::stop_token& stop) = 0;
};

}  // namespace artifact_bloom
