#include "loader/listing/forms.h"
#include "loader/listing/spelling.h"

namespace artifact_bloom {
namespace {

// "SHA256 (name) = hex" and "SHA2-256(name)= hex". The name may hold anything.
std::optional<StatusOr<Digest>> FromTaggedLine(std::string_view line) {
  const size_t open = line.find('(');
  const size_t close = line.rfind(')');
  if (open > 16 || close == std::string_view::npos || close < open) return std::nullopt;
  const std::string_view rest = Trim(line.substr(close + 1));
  if (!rest.starts_with('=')) return std::nullopt;
  const std::string_view algorithm = Trim(line.substr(0, open));
  return ParseLabelledDigest(algorithm.empty() ? "sha256" : algorithm, Trim(rest.substr(1)));
}

// sha256sum starts a line with a backslash if it escaped the name.
std::string_view WithoutEscapeMark(std::string_view line) {
  const bool is_marked =
      line.starts_with('\\') && !StartsWithIgnoringCase(line, "\\x") && !line.starts_with("\\\\");
  return line.substr(is_marked ? 1 : 0);
}

}  // namespace

bool IsChecksumLine(std::string_view line) {
  line = WithoutEscapeMark(line);
  if (line.size() < 67 || !IsHex(line.substr(0, 64))) return FromTaggedLine(line).has_value();
  const std::string_view gap = line.substr(64, 2);
  return gap == " *" || (gap == "  " && !Trim(line.substr(66)).starts_with('|'));
}

StatusOr<Digest> ParseListLine(std::string_view line) {
  line = WithoutEscapeMark(line);
  std::string_view rest = line;
  const std::string_view first = TakeWord(rest);
  StatusOr<Digest> digest = ParseSpelledDigest(first);
  if (digest.ok()) return digest;
  if (const auto tagged = FromTaggedLine(line)) return *tagged;
  if (first.size() == 2 && IsHex(first)) return ParseSpelledDigest(line);
  if (first.ends_with(':') && StartsWithIgnoringCase(first, "sha")) {
    return ParseLabelledDigest(first.substr(0, first.size() - 1), rest);
  }
  if (!LooksLikeDigest(first) && LooksLikeDigest(rest)) {
    return InvalidArgument(Quoted(line),
                           " does not start with a digest; choose its place with --column");
  }
  return digest;
}

Status ReadDigestList(LineReader& input, Collector& out) {
  bool has_begun = false;
  std::string title;
  return input.ForEachLine([&](std::string_view original) {
    const std::string_view line = Clean(original);
    if (line.starts_with('#') || IsNullMarker(line) || IsDecoration(line)) return OkStatus();
    const StatusOr<Digest> digest = ParseListLine(line);
    if (!digest.ok() && (has_begun ? line == title : !LooksLikeDigest(line))) {
      title = line;
      return OkStatus();
    }
    if (!std::exchange(has_begun, true) && !title.contains(' ') && NamesOtherAlgorithm(title)) {
      return out.Refuse(InvalidArgument("the heading ", Quoted(title), " names another algorithm"));
    }
    return out.Take(digest, original);
  });
}

}  // namespace artifact_bloom
