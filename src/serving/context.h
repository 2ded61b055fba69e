#pragma once

#include <stop_token>

#include "src/catalog/change_log.h"
#include "src/serving/options.h"
#include "src/snapshot/archive.h"
#include "src/util/executor.h"

namespace artifact_bloom {

// What all coordinators share, so that threads and connections do not grow with the catalogs.
struct CoordinatorContext {
  CoordinatorOptions options;
  const Clock& clock;
  CatalogSource& source;
  SnapshotStore* store;  // Null without --snapshot-dir.
  Executor& followers;
  Executor& scans;
  Executor& maintenance;
  std::stop_token stop;
};

}  // namespace artifact_bloom
