#pragma once

#include <memory>

#include "src/catalog/feed_records.h"
#include "src/feed/source.h"
#include "src/refresh/registry.h"

namespace artifact_bloom {

struct FeedOptions {
  Duration sync_interval = 1h;
  // A sync that would remove more of the catalog changes nothing.
  uint64_t most_removed_percent = 50;

  friend bool operator==(const FeedOptions&, const FeedOptions&) = default;
};

// One feed's options, and the parts of the server that it works with.
struct FeedContext {
  FeedOptions options;
  Duration write_timeout;
  const Clock& clock;
  FeedRecords& records;
  CatalogWriter& writer;
  Registry& registry;
};

}  // namespace artifact_bloom
