#pragma once

#include <string>

namespace artifact_bloom {

// Sends this program's log, and that of gRPC and protobuf, to standard error. `level` is debug,
// info, warning or error.
void StartLogging(bool as_json, const std::string& level);

}  // namespace artifact_bloom
