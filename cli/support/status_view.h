#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "artifact_bloom/v1/catalog.pb.h"

namespace artifact_bloom {

// For a person: several lines.
std::string StatusText(const v1::CatalogStatus& status);
}  // namespace artifact_bloom
