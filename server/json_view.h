#pragma once

#include <google/protobuf/message.h>

#include <nlohmann/json.hpp>

namespace artifact_bloom {

// The message's fields by their names, with numbers as numbers and bytes in hex.
nlohmann::ordered_json ToJson(const google::protobuf::Message& message);

}  // namespace artifact_bloom
