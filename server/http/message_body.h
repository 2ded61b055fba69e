#pragma once

#include <google/protobuf/message.h>

#include <string_view>

#include "src/util/status.h"

namespace artifact_bloom {

// Reads a JSON object into a request, by the names of its fields, in the forms that ToJson writes:
// bytes are hex, and a DigestList is a list of digests as text. An enum's value is its name in
// lower case, without the enum's own. The fields catalog and write_id come from elsewhere, and are
// refused.
Status ParseMessageBody(std::string_view json, google::protobuf::Message& request);

}  // namespace artifact_bloom
