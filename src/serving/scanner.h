#pragma once

#include <string>

#include "src/serving/context.h"

namespace artifact_bloom {

// Builds a filter from a full scan, and returns it only if the count matches and a sample of the
// digests tests positive. RESOURCE_EXHAUSTED means "filter too large".
StatusOr<LabelledFilter> ScanCatalog(const CoordinatorContext& context, const std::string& catalog);

// The filter saved for a catalog. NOT_FOUND if there is none, or if the options ask for another
// kind, rate or size. Its revision is not confirmed yet.
StatusOr<LabelledFilter> LoadSavedFilter(const CoordinatorContext& context,
                                         const std::string& catalog);

}  // namespace artifact_bloom
