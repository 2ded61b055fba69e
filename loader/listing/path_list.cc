#include "loader/listing/forms.h"
#include "loader/listing/spelling.h"
#include "loader/store/store_path.h"

namespace artifact_bloom {

bool IsPathList(const LineReader& input) {
  for (const std::string_view original : input.sample_lines()) {
    const std::string_view line = Clean(original);
    if (ParseListLine(line).ok()) return false;
    if (DigestOfStorePath(line) || IsActionCachePath(line)) return true;
  }
  return false;
}

// A store holds other files than content, and those are passed over.
Status ReadPathList(LineReader& input, Collector& out) {
  return input.ForEachLine([&](std::string_view original) {
    const std::string_view line = Clean(original);
    if (line.starts_with('#')) return OkStatus();
    const auto digest = DigestOfStorePath(line);
    if (digest && !IsChecksumLine(line)) return out.Take(*digest, original);
    std::string_view rest = line;
    if (const std::string_view first = TakeWord(rest);
        first.contains('/') || !LooksLikeDigest(first)) {
      return OkStatus();
    }
    return out.Take(
        InvalidArgument(Quoted(line), " is not a store's path, as the lines before are"), original);
  });
}

}  // namespace artifact_bloom
