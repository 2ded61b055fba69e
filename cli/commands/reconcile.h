#pragma once

#include <string>

#include "postgres/attach/reconcile.h"
#include "src/catalog/head.h"

namespace artifact_bloom {

// The state of an attached catalog after a reconcile, and what the reconcile had to change.
struct Reconciled {
  Drift drift;
  CatalogHead head;
  uint64_t skipped_rows = 0;
};

// Reconciles until the catalog is ready, shows the progress, and starts again after giving way to
// the application.
StatusOr<Reconciled> ReconcileWithProgress(const std::string& url, const std::string& catalog,
                                           bool only_if_dirty);

// "N digests at version V, N rows skipped".
std::string DescribeContent(const Reconciled& result);

}  // namespace artifact_bloom
