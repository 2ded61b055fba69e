#pragma once

#include <optional>
#include <string>
#include <vector>

#include "src/catalog/revision.h"
#include "src/digest/digest.h"
#include "src/util/time.h"

namespace artifact_bloom {

// Where a listing stands. Digests come in ascending order.
struct PageRequest {
  std::string catalog;
  Revision revision;
  // The last digest of the page before.
  std::optional<Digest> after;
  uint64_t most_digests = 0;
};

struct LivePage {
  // On all pages together.
  uint64_t live_count = 0;
  std::vector<Digest> digests;
};

// What one version changed, or a part of that.
struct VersionPart {
  Revision revision;
  // In all of its parts together.
  uint64_t change_count = 0;
  bool is_head = false;
  std::vector<Digest> added;
  std::vector<Digest> removed;
};

// Lists catalogs page by page, and holds nothing in between. Thread-safe; every call blocks. A
// revision that is pruned gives OUT_OF_RANGE, and one that is lost FAILED_PRECONDITION.
class Lister {
 public:
  virtual ~Lister() = default;

  // The digests that are live at the request's revision.
  virtual StatusOr<LivePage> ListLive(const PageRequest& request, const CallLimits& caller) = 0;

  // Some of the versions after the request's revision, in order; none at the head. `after` is for
  // the first. One that does not fit the page comes alone.
  virtual StatusOr<std::vector<VersionPart>> ListChanges(const PageRequest& request,
                                                         const CallLimits& caller) = 0;
};

}  // namespace artifact_bloom
