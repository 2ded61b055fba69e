#pragma once

#include <functional>

#include "src/digest/algorithm.h"

namespace artifact_bloom {

// Fails for an algorithm that HashContent lacks, and names the program that has it.
Status CheckCanHash(Algorithm algorithm);

// Hashes the pieces that `next` gives, up to the first empty one.
StatusOr<Digest> HashContent(Algorithm algorithm,
                             const std::function<StatusOr<std::string_view>()>& next);

}  // namespace artifact_bloom
