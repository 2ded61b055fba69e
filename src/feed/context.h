#pragma once

#include <memory>

#include "src/catalog/feed_ledger.h"
#include "src/feed/source.h"
#include "src/serving/registry.h"

namespace artifact_bloom {

struct FeedOptions {
  Duration sync_interval = 1h;
  // A sync that would remove more of the catalog changes nothing.
  uint64_t most_removed_percent = 50;
};

// What the feeds of all catalogs share.
struct FeedContext {
  FeedOptions options;
  Duration write_timeout;
  const Clock& clock;
  FeedLedger& ledger;
  CatalogWriter& writer;
  Registry& registry;
};

}  // namespace artifact_bloom
