#pragma once

#include "server/grpc/dispatcher.h"
#include "src/service/admin/feed_service.h"

namespace artifact_bloom {

// Adds CatalogService.Sync, which starts a sync and reports on it until it ends.
void AddSyncRpc(Dispatcher& dispatcher, FeedService& service);

}  // namespace artifact_bloom
