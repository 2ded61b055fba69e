#include "absl/strings/ascii.h"
#include "loader/listing/forms.h"
#include "loader/listing/spelling.h"

// Packages, Sources, Release, InRelease, .dsc and .changes files.

namespace artifact_bloom {
namespace {

// The name of the field that a line starts, in lower case, or empty.
std::string FieldName(std::string_view line) {
  const size_t colon = line.find(':');
  if (colon == std::string_view::npos ||
      (colon + 1 < line.size() && !absl::ascii_isspace(line[colon + 1]))) {
    return "";
  }
  const std::string_view name = line.substr(0, colon);
  const bool is_name = std::ranges::all_of(name, [](char c) { return absl::ascii_isgraph(c); });
  return is_name ? ToLower(name) : "";
}

bool IsSha256Field(std::string_view name) { return name == "sha256" || name == "checksums-sha256"; }

}  // namespace

bool IsDebianControl(const LineReader& input) {
  return std::ranges::any_of(input.sample_lines(), [](std::string_view line) {
    const std::string name = FieldName(Clean(line));
    const bool starts_list = Clean(line).size() == name.size() + 1;
    return name == "package" || (starts_list && (IsSha256Field(name) || name == "md5sum"));
  });
}

Status CutDebianControl(LineReader& input, Ledger& ledger) {
  std::string field;
  bool has_file = false;
  bool has_digest = false;
  const auto end_package = [&] {
    const bool is_missing = std::exchange(has_file, false) && !has_digest;
    has_digest = false;
    return is_missing
               ? ledger.out().Take(InvalidArgument("the package before has no SHA256 field"), "")
               : OkStatus();
  };
  AB_RETURN_IF_ERROR(input.ForEachLine([&](std::string_view original) {
    std::string_view line = Clean(original);
    if (line.empty() || line.starts_with('#')) return ledger.Settle(Place::kComment, line);
    const bool goes_on = absl::ascii_isspace(original[0]);
    if (std::string name = goes_on ? "" : FieldName(line); !name.empty()) {
      field = std::move(name);
      if (field == "package") AB_RETURN_IF_ERROR(end_package());
      has_file = has_file || field == "filename";
      has_digest = has_digest || IsSha256Field(field);
      if (IsSha256Field(field)) line = Trim(line.substr(field.size() + 1));
    } else if (!goes_on && !IsSha256Field(field) && LooksLikeDigest(line)) {
      return ledger.out().Take(InvalidArgument(Quoted(line), " is not a field"), original);
    }
    if (IsSha256Field(field) && !line.empty()) {
      return ledger.Settle(
          {original, {{Place::kDigest, TakeWord(line)}, {Place::kFileName, line}}});
    }
    if (CountDigestLike(line) == 0) return OkStatus();
    const bool is_other = field == "files" || NamesOtherAlgorithm(field);
    return ledger.Settle(is_other ? Place::kOtherAlgorithm : Place::kOtherField, line);
  }));
  return end_package();
}

}  // namespace artifact_bloom
