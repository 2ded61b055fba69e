#pragma once

#include <map>
#include <string>

#include "src/digest/subjects.h"

namespace artifact_bloom {

// Reads a JSON object whose fields are among `names`, and are lists. The field "keys" has lists of
// strings, and any other has digests as text.
StatusOr<std::map<std::string, Subjects>> ParseListBody(std::string_view json,
                                                        std::array<std::string_view, 2> names);

}  // namespace artifact_bloom
