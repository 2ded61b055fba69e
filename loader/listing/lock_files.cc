#include <algorithm>

#include "loader/listing/forms.h"
#include "loader/listing/spelling.h"

// Cargo.lock, pip's requirements and Git LFS pointers: a digest follows a fixed word.
namespace artifact_bloom {
namespace {

bool AnyLineStartsWith(const LineReader& input, std::string_view prefix) {
  return std::ranges::any_of(input.sample_lines(), [&](std::string_view line) {
    return StartsWithIgnoringCase(Clean(line), prefix);
  });
}

std::string_view WithoutComment(std::string_view line) {
  return line.starts_with('#') ? "" : line.substr(0, line.find(" #"));
}

}  // namespace

bool IsCargoLock(const LineReader& input) { return AnyLineStartsWith(input, "[[package]]"); }

Status ReadCargoLock(LineReader& input, Collector& out) {
  return input.ForEachLine([&](std::string_view original) {
    const std::string line = ToLower(WithoutComment(Clean(original)));
    // The first version of the format has: "checksum NAME VERSION (SOURCE)" = "hex"
    const size_t equals = line.rfind('=');
    if (Trim(line.substr(0, equals)) != "checksum" && !line.starts_with("\"checksum "))
      return OkStatus();
    std::string value(Trim(line.substr(equals + 1)));
    std::erase(value, '"');
    return IsNullMarker(value) ? OkStatus() : out.Take(ParseDigestText(value), original);
  });
}

bool IsPipRequirements(const LineReader& input) {
  return std::ranges::any_of(input.sample_lines(), [](std::string_view line) {
    const std::string lower = ToLower(WithoutComment(Clean(line)));
    return lower.contains("--hash=") || lower.contains("--hash sha");
  });
}

Status ReadPipRequirements(LineReader& input, Collector& out) {
  return input.ForEachLine([&](std::string_view original) {
    for (std::string_view rest = WithoutComment(Clean(original)); !rest.empty();) {
      const std::string_view word = TakeWord(rest);
      if (!StartsWithIgnoringCase(word, "--hash")) continue;
      std::string_view value = word.size() > 6 ? word.substr(7) : TakeWord(rest);
      if (value.ends_with('\\')) value.remove_suffix(1);
      AB_RETURN_IF_ERROR(out.Take(ParseDigestText(value), original));
    }
    return OkStatus();
  });
}

bool IsLfsPointer(const LineReader& input) {
  return AnyLineStartsWith(input, "version https://git-lfs") ||
         AnyLineStartsWith(input, "oid sha256:");
}

Status ReadLfsPointers(LineReader& input, Collector& out) {
  bool awaits_oid = false;
  const auto end_pointer = [&] {
    return awaits_oid ? out.Take(InvalidArgument("a pointer has no oid"), "") : OkStatus();
  };
  AB_RETURN_IF_ERROR(input.ForEachLine([&](std::string_view original) {
    std::string_view value = Clean(original);
    const std::string name = ToLower(TakeWord(value));
    if (name == "version") AB_RETURN_IF_ERROR(end_pointer());
    if (name == "version" || name == "oid") awaits_oid = name == "version";
    return name == "oid" ? out.Take(ParseDigestText(value), original) : OkStatus();
  }));
  return end_pointer();
}

}  // namespace artifact_bloom
