#pragma once

#include "absl/strings/ascii.h"
#include "sources/listing/pattern.h"

// The names of algorithms, and what a label, such as a heading, says of its cells.

namespace artifact_bloom {

inline constexpr Literal kSha256 = R"(sha[-_ ]?(?:2[-_ ]?)?256)";
inline constexpr Literal kOtherAlgorithm =
    R"((?:md[-_ ]?5|sha[-_ ]?(?:1|3|224|512)|blake|keccak|b[23]sum|sm3|ripemd))";

inline bool IsSha256(std::string_view text) {
  return IsIgnoringCase(text, "sha256") || Has<R"(^\W*)", kSha256, R"(\W*$)">(text);
}
// Perhaps with a variant and a size, as in blake2b-256.
inline bool IsOtherAlgorithm(std::string_view text) {
  constexpr size_t kLongestName = 12;
  return !text.empty() && text.size() <= kLongestName && absl::ascii_isalpha(text[0]) &&
         Has<"^", kOtherAlgorithm, R"([\W_\dbs]*$)">(text);
}

inline bool NamesSha256(std::string_view label) { return Has<kSha256>(label); }
inline bool NamesOtherAlgorithm(std::string_view label) { return Has<kOtherAlgorithm>(label); }
inline bool LabelsName(std::string_view label) {
  return Has<"name|file|path|package|key|title|repo">(label);
}
inline bool LabelsAlgorithm(std::string_view label) {
  return Has<R"(^\W*(algorithm|algo?)\W*$)">(label) ||
         (Has<"digest|hash|check.?sum">(label) && Has<"alg|type|func|method|kind">(label));
}
inline bool LabelsDigest(std::string_view label) {
  return Has<R"(^\W*oid\W*$|digest|hash|check.?sum|cksum|)", kSha256>(label) &&
         !Has<"alg|type|", kOtherAlgorithm>(label) && !LabelsAlgorithm(label);
}

}  // namespace artifact_bloom
