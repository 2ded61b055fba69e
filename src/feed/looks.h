#pragma once

#include "src/feed/context.h"

namespace artifact_bloom {

struct LookRequest {
  std::string catalog;
  // Each digest once.
  std::vector<BlobHint> blobs;
  CallLimits limits;
  // Asked just before each commit.
  std::function<Status()> may_commit;
};

// Looks for each blob in the source, and records what is there. Of two looks at one blob, on any
// servers, the later wins: one that cannot tell whether it is the later looks again. Blocks.
StatusOr<WriteResult> LookAndRecord(const FeedContext& context, FeedSource& source,
                                    LookRequest request);

}  // namespace artifact_bloom
