#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/digest/digest.h"
#include "src/util/time.h"

namespace artifact_bloom {

// What a store says has happened. It is only a reason to look.
struct StoreEvent {
  // An S3 notification has the first two, and a registry's the third.
  std::string bucket;
  std::string key;
  std::optional<Digest> digest;
};

// A blob to look for.
struct BlobHint {
  Digest digest;
  // Within the source, besides the places that the layouts give.
  std::vector<std::string> paths;
};

struct SourceScan {
  uint64_t skipped = 0;
  // See SyncResult.
  std::vector<std::string> layouts;
  // Whether it is certainly there and holds nothing at all. A folder may just be unmounted.
  bool is_surely_empty = false;
};

// The bucket or folder that a catalog is kept equal to. Thread-safe.
class FeedSource {
 public:
  virtual ~FeedSource() = default;

  virtual const std::string& name() const = 0;

  // Blocks. Gives `take` every blob, in any order and from one thread at a time. It has given them
  // all only if it succeeds.
  virtual StatusOr<SourceScan> List(const std::function<Status(const Digest&)>& take,
                                    const std::stop_token& stop) = 0;

  // Unset if the event is about no blob, or about something outside this source.
  virtual std::optional<BlobHint> Recognize(const StoreEvent& event) const = 0;

  // Blocks. 1 for each blob that is there now, and otherwise 0. Any doubt is an error.
  virtual StatusOr<std::vector<uint8_t>> Look(std::span<const BlobHint> blobs,
                                              std::span<const std::string> layouts,
                                              const CallLimits& caller) = 0;
};

}  // namespace artifact_bloom
