#pragma once

#include <functional>
#include <string>

#include "postgres/client/pool.h"

namespace artifact_bloom {

struct ReconcileOptions {
  bool only_if_dirty = false;
  // Whether to wait for another reconcile of the catalog, or to leave the work to it.
  bool may_wait = true;
  std::function<void(std::string_view phase, uint64_t rows)> on_progress;
};

// The digests for which the catalog counted too few and too many rows.
struct Drift {
  uint64_t missing = 0;
  uint64_t surplus = 0;
};

// Compares an attached catalog with its table, and commits the difference. It also fails with
// UNAVAILABLE if it has given way to the application's DDL.
StatusOr<Drift> Reconcile(Pool& pool, const std::string& catalog, const ReconcileOptions& options,
                          const std::stop_token& stop);

}  // namespace artifact_bloom
