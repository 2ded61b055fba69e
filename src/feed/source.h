#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/digest/algorithm.h"
#include "src/util/time.h"

namespace artifact_bloom {

// A store's notification that something has happened to a blob. What it claims is never believed,
// since events come late, twice and out of order. It is only a reason to ask the store.
struct StoreEvent {
  // An S3 notification has the first two, and a registry's the third, which is a SHA-256.
  std::string bucket;
  std::string key;
  std::optional<Digest> digest;
};

// A blob to look for.
struct BlobHint {
  Digest digest;
  // Where the event says that it is, relative to the source. The known layouts give further paths.
  std::vector<std::string> paths;
};

// What listing a source has found, besides the digests.
struct SourceScan {
  uint64_t skipped = 0;
  // See SyncResult for these three.
  uint64_t unmatched = 0;
  std::string unmatched_advice;
  std::vector<std::string> layouts;
  // Whether it is certainly there and holds nothing at all. A folder may just be unmounted.
  bool is_surely_empty = false;
};

enum class Finding : uint8_t {
  kPresent,
  // It is there, but at a kind of place where the last sync saw no blob.
  kPresentInNewLayout,
  kAbsent,
  // It is in none of the places that were tried, but the source has too many to try them all.
  kUnknown,
};

// The bucket or folder that a catalog is kept equal to. Each call takes that catalog's hash
// function. Thread-safe.
class FeedSource {
 public:
  virtual ~FeedSource() = default;

  virtual const std::string& name() const = 0;

  // Blocks. Gives `take` every blob, in any order and from one thread at a time. It has given them
  // all only if it succeeds. After ABORTED, the next call lists in a slower way that may succeed.
  virtual StatusOr<SourceScan> List(Algorithm algorithm,
                                    const std::function<Status(const Digest&)>& take,
                                    const std::stop_token& stop) = 0;

  // Unset if the event is about no blob, or about something outside this source.
  virtual std::optional<BlobHint> Recognize(Algorithm algorithm, const StoreEvent& event) const = 0;

  // Asks the store whether it has each blob now, and gives one finding for each. `layouts` are
  // those of the last sync. A store that does not answer is an error. Blocks.
  virtual StatusOr<std::vector<Finding>> Observe(Algorithm algorithm,
                                                 std::span<const BlobHint> blobs,
                                                 std::span<const std::string> layouts,
                                                 const CallLimits& caller) = 0;
};

}  // namespace artifact_bloom
