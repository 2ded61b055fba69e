#pragma once

#include <optional>
#include <string>
#include <vector>

#include "src/catalog/revision.h"
#include "src/digest/digest.h"
#include "src/util/time.h"

namespace artifact_bloom {

// Asks for the next page of an export or of a watch. Digests come in ascending order.
struct PageRequest {
  std::string catalog;
  Revision revision;
  // The last digest of the page before.
  std::optional<Digest> after;
  uint64_t most_digests = 0;
};

struct LivePage {
  // The number of digests on all pages together.
  uint64_t live_count = 0;
  std::vector<Digest> digests;
};

// What one version changed, or a part of that.
struct VersionPart {
  Revision revision;
  // The number of additions and removals in all parts of this version together.
  uint64_t change_count = 0;
  bool is_head = false;
  std::vector<Digest> added;
  std::vector<Digest> removed;
};

// One line of a catalog's log: a retained version, or the drop of an earlier catalog of that name.
struct LogEntry {
  // Unset for a drop.
  std::optional<Revision> revision;
  double made_at_unix_s = 0;
  uint64_t live_count = 0;
  // Unset for the oldest version, since the one before it is pruned.
  std::optional<uint64_t> added;
  std::optional<uint64_t> removed;
  // Who or what made it. Empty for a version that is older than the record of origins.
  std::string origin;
};

// Reads a catalog's versions and changes page by page, for exports, watches and the log. It holds
// no transaction between pages. Thread-safe; every call blocks. A revision that is pruned gives
// OUT_OF_RANGE, and one that a restore has lost gives FAILED_PRECONDITION.
class HistoryReader {
 public:
  virtual ~HistoryReader() = default;

  // The digests that are live at the request's revision.
  virtual StatusOr<LivePage> ListLive(const PageRequest& request, const CallLimits& caller) = 0;

  // Gives the versions after the request's revision that fit one page, in order, or none if that
  // revision is the head. A version too large for a page comes alone and in parts, and `after` then
  // says where to go on.
  virtual StatusOr<std::vector<VersionPart>> ListChanges(const PageRequest& request,
                                                         const CallLimits& caller) = 0;

  // Up to `most` versions below version `below`, newest first. If there are fewer, the drops
  // follow.
  virtual StatusOr<std::vector<LogEntry>> ReadLog(const std::string& catalog, uint64_t below,
                                                  uint64_t most, const CallLimits& caller) = 0;
};

}  // namespace artifact_bloom
