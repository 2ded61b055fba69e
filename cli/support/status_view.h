#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "artifact_bloom/v1/catalog.pb.h"

namespace artifact_bloom {

// For a person: several lines.
std::string StatusText(const v1::CatalogStatus& status);
// What is wrong with a catalog, or empty. A filter that is still loading is nothing wrong.
std::string ProblemText(const v1::CatalogStatus& status);

std::string TimeText(double unix_seconds);

}  // namespace artifact_bloom
