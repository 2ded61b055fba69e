#pragma once

#include "src/feed/context.h"

namespace artifact_bloom {

// The blobs that some events were about.
struct VerifyRequest {
  std::string catalog;
  Algorithm algorithm;
  // No digest is in it twice.
  std::vector<BlobHint> blobs;
  CallLimits limits;
  // Asked just before each commit.
  std::function<Status()> may_commit;
  // Called if only a sync can settle a blob, or must learn of a new place for blobs.
  std::function<void()> request_sync;
};

// Asks the store about each blob, and makes the catalog agree with the answer. If another write has
// named the digest meanwhile, on any server, it is unknown which of the two knew better, so the
// store is asked again (invariant 8). Blocks.
StatusOr<WriteResult> VerifyAndRecord(const FeedContext& context, FeedSource& source,
                                      VerifyRequest request);

}  // namespace artifact_bloom
