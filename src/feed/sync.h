#pragma once

#include "src/feed/context.h"
#include "src/feed/sync_job.h"

namespace artifact_bloom {

// Makes a catalog equal to its source by a replace, which is in parts if much has changed. It
// leaves alone every digest that a write names meanwhile. Blocks.
//
// It waits for `event_grace` between the listing and the commit. Events that are on their way get
// to record their blobs first, so that what the sync changes is what no event announced.
StatusOr<SyncJob::Outcome> SyncOnce(const FeedContext& context, const std::string& catalog,
                                    FeedSource& source, Duration event_grace, SyncJob& job);

}  // namespace artifact_bloom
