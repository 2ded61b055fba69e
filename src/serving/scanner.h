#pragma once

#include <string>

#include "src/serving/follower.h"

namespace artifact_bloom {

struct ScanGoal {
  bool builds_filter = true;
  // If set, the scan fills a known set too, provided that the catalog fits this share.
  std::shared_ptr<CacheBudget::Share> share;
};

// Reads a whole catalog, and succeeds only if the count matches and a sample of the digests tests
// positive. RESOURCE_EXHAUSTED means "filter too large".
StatusOr<Loaded> ScanCatalog(const ServingContext& context, const std::string& catalog,
                             const ScanGoal& goal);

// The filter saved for a catalog. NOT_FOUND if there is none, or if the options ask for another
// kind, rate or size. Its revision is not confirmed yet.
StatusOr<Loaded> LoadSavedFilter(const ServingContext& context, const std::string& catalog);

}  // namespace artifact_bloom
