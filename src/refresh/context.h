#pragma once

#include <stop_token>

#include "src/catalog/change_log.h"
#include "src/refresh/cache_budget.h"
#include "src/refresh/options.h"
#include "src/snapshot/archive.h"
#include "src/util/threads.h"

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
  Threads& threads;
  // Saves, closes and deletes each catalog's files, one at a time and in order.
  KeyedQueue& file_chores;
  std::stop_token stop;
};

}  // namespace artifact_bloom
