#include <algorithm>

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

class ControlReader {
 public:
  explicit ControlReader(Collector& out) : out_(out) {}

  Status Read(std::string_view original) {
    std::string_view line = Clean(original);
    if (StartsWithIgnoringCase(line, "-----begin pgp signature")) is_in_signature_ = true;
    if (StartsWithIgnoringCase(line, "-----end pgp signature")) is_in_signature_ = false;
    if (is_in_signature_ || line.starts_with("-----") || line.starts_with('#')) return OkStatus();
    if (line.empty()) return OkStatus();
    if (const std::string name = FieldName(line);
        name.empty() || absl::ascii_isspace(original[0])) {
      if (IsSha256Field(field_) && is_list_)
        return out_.Take(ParseDigestText(TakeWord(line)), original);
      if (absl::ascii_isspace(original[0]) || !LooksLikeDigest(line)) return OkStatus();
      return out_.Take(InvalidArgument(Quoted(line), " is not a field"), original);
    }
    field_ = FieldName(line);
    if (field_ == "package") AB_RETURN_IF_ERROR(EndPackage());
    has_file_ = has_file_ || field_ == "filename";
    if (!IsSha256Field(field_)) return OkStatus();
    has_digest_ = true;
    const std::string_view value = Trim(line.substr(field_.size() + 1));
    is_list_ = value.empty();
    return is_list_ ? OkStatus() : out_.Take(ParseDigestText(value), original);
  }

  Status EndPackage() {
    const bool is_missing = std::exchange(has_file_, false) && !has_digest_;
    has_digest_ = false;
    return is_missing ? out_.Take(InvalidArgument("the package before has no SHA256 field"), "")
                      : OkStatus();
  }

 private:
  Collector& out_;
  std::string field_;
  bool is_list_ = false;
  bool is_in_signature_ = false;
  bool has_file_ = false;
  bool has_digest_ = false;
};

}  // namespace

bool IsDebianControl(const LineReader& input) {
  return std::ranges::any_of(input.sample_lines(), [](std::string_view line) {
    const std::string name = FieldName(Clean(line));
    const bool starts_list = Clean(line).size() == name.size() + 1;
    return name == "package" || (starts_list && (IsSha256Field(name) || name == "md5sum"));
  });
}

Status ReadDebianControl(LineReader& input, Collector& out) {
  ControlReader reader(out);
  AB_RETURN_IF_ERROR(input.ForEachLine([&](std::string_view line) { return reader.Read(line); }));
  return reader.EndPackage();
}

}  // namespace artifact_bloom
