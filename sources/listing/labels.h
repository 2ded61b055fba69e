#pragma once

#include "sources/listing/pattern.h"
#include "src/digest/algorithm.h"

// The names of algorithms, and what a label, such as a heading, says of its cells. `wanted` is the
// catalog's algorithm, and every other is "another".

namespace artifact_bloom {

inline constexpr Literal kSha256Name = R"(sha[-_ ]?(?:2[-_ ]?)?256)";
// The start of any name but that one.
inline constexpr Literal kFurtherNames =
    R"((?:md[-_ ]?5|sha[-_ ]?(?:1|3|224|512)|blake|keccak|b[23]sum|sm3|ripemd))";

// Whether the text is an algorithm's name, perhaps with a variant and a size, as in blake2b-256.
bool IsAlgorithm(std::string_view text, Algorithm wanted);
bool IsOtherAlgorithm(std::string_view text, Algorithm wanted);
// Whether a label has such a name in it.
bool NamesAlgorithm(std::string_view label, Algorithm wanted);
bool NamesOtherAlgorithm(std::string_view label, Algorithm wanted);

bool LabelsName(std::string_view label);
bool LabelsAlgorithm(std::string_view label);
bool LabelsDigest(std::string_view label, Algorithm wanted);

}  // namespace artifact_bloom
