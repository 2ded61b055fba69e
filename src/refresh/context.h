#pragma once

#include <stop_token>

#include "src/catalog/change_log.h"
#include "src/refresh/cache_budget.h"
#include "src/refresh/options.h"
#include "src/snapshot/archive.h"
#include "src/util/executor.h"

namespace artifact_bloom {

// What all coordinators share, so that threads and connections do not grow with the catalogs.
struct ServingContext {
  bool keeps_digest_files() const { return archive != nullptr && options.max_cache_bytes > 0; }

  ServingOptions options;
  const Clock& clock;
  ChangeLog& change_log;
  // Null without --snapshot-dir.
  SnapshotArchive* archive;
  CacheBudget& cache_budget;
  // Where coordinators process their inboxes. That work never waits for a lock, and has a bounded
  // size. Anything else is a job on one of the executors below.
  Executor& inbox_threads;
  // For compactions, and for reading many changes at once.
  Executor& jobs;
  // Small and large loads are kept apart, so that a small catalog never waits behind a large one.
  Executor& small_loads;
  Executor& large_loads;
  // Saves filters and deletes files, one at a time and in order.
  Executor& file_chores;
  std::stop_token stop;
};

}  // namespace artifact_bloom
