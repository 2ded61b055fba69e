#include "sources/listing/labels.h"

namespace artifact_bloom {
namespace {

// Whether the text has the algorithm's name, in any usual spelling, between the two patterns.
template <Literal kBefore, Literal kAfter>
bool HasName(std::string_view text, Algorithm algorithm) {
  switch (algorithm.id()) {
    case Algorithm::Id::kSha256:
      return Has<kBefore, kSha256Name, kAfter>(text);
    case Algorithm::Id::kSha512Half:
      return Has<kBefore, R"(sha[-_ ]?(?:2[-_ ]?)?512[-_/t]?256)", kAfter>(text);
    case Algorithm::Id::kBlake2b:
      return Has<kBefore, R"(blake[-_ ]?2b[-_ ]?256)", kAfter>(text);
    case Algorithm::Id::kBlake3:
      return Has<kBefore, R"((?:blake[-_ ]?3|b3sum))", kAfter>(text);
    case Algorithm::Id::kSha1:
      return Has<kBefore, R"(sha[-_ ]?1(?!\d))", kAfter>(text);
    case Algorithm::Id::kMd5:
      return Has<kBefore, R"(md[-_ ]?5)", kAfter>(text);
  }
  return false;
}

}  // namespace

bool IsAlgorithm(std::string_view text, Algorithm wanted) {
  return IsIgnoringCase(text, wanted.name()) || HasName<R"(^\W*)", R"(\W*$)">(text, wanted);
}

bool IsOtherAlgorithm(std::string_view text, Algorithm wanted) {
  constexpr size_t kLongestName = 12;
  if (text.empty() || text.size() > kLongestName || !absl::ascii_isalpha(text[0])) return false;
  const bool is_further = Has<"^", kFurtherNames, R"([\W_\dbs]*$)">(text);
  if (wanted == kSha256) return is_further;
  return (is_further || IsAlgorithm(text, kSha256)) && !IsAlgorithm(text, wanted);
}

bool NamesAlgorithm(std::string_view label, Algorithm wanted) {
  return HasName<"", "">(label, wanted);
}

bool NamesOtherAlgorithm(std::string_view label, Algorithm wanted) {
  if (wanted == kSha256) return Has<kFurtherNames>(label);
  return NamesAlgorithm(label, kSha256) ||
         (Has<kFurtherNames>(label) && !NamesAlgorithm(label, wanted));
}

bool LabelsName(std::string_view label) {
  return Has<"name|file|path|package|key|title|repo">(label);
}

bool LabelsAlgorithm(std::string_view label) {
  return Has<R"(^\W*(algorithm|algo?)\W*$)">(label) ||
         (Has<"digest|hash|check.?sum">(label) && Has<"alg|type|func|method|kind">(label));
}

bool LabelsDigest(std::string_view label, Algorithm wanted) {
  return (Has<R"(^\W*oid\W*$|digest|hash|check.?sum|cksum)">(label) ||
          NamesAlgorithm(label, wanted)) &&
         !Has<"alg|type">(label) && !NamesOtherAlgorithm(label, wanted) && !LabelsAlgorithm(label);
}

}  // namespace artifact_bloom
