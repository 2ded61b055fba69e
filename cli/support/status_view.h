#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

#include "artifact_bloom/v1/catalog.pb.h"

namespace artifact_bloom {

// For a person: several lines.
std::string StatusText(const v1::CatalogStatus& status);
// For a program: the message's fields by their names, with numbers as numbers and bytes in hex.
nlohmann::ordered_json ToJson(const google::protobuf::Message& message);

}  // namespace artifact_bloom
