#pragma once

#include <stop_token>

#include "src/catalog/change_log.h"
#include "src/serving/cache_budget.h"
#include "src/serving/options.h"
#include "src/snapshot/archive.h"
#include "src/util/executor.h"

namespace artifact_bloom {

// What all coordinators share, so that threads and connections do not grow with the catalogs.
struct ServingContext {
  ServingOptions options;
  const Clock& clock;
  ChangeLog& change_log;
  SnapshotArchive* archive;  // Null without --snapshot-dir.
  CacheBudget& cache_budget;
  // Steps never wait for a lock, nor for work of unknown size. Such work is a job on the others.
  Executor& steps;
  // Folds, and following a burst of changes.
  Executor& jobs;
  // Apart, so that a small catalog never starts behind large ones.
  Executor& small_loads;
  Executor& large_loads;
  std::stop_token stop;
};

}  // namespace artifact_bloom
