#pragma once

#include "src/feed/context.h"

namespace artifact_bloom {

// Makes a catalog equal to its source as one version, or changes nothing. It leaves alone every
// digest that a write names meanwhile. Blocks.
StatusOr<SyncResult> SyncOnce(const FeedContext& context, const std::string& catalog,
                              FeedSource& source, const std::stop_token& stop);

}  // namespace artifact_bloom
