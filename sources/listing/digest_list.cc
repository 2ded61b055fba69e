#include "sources/listing/formats.h"

// One digest a line, alone or as checksum programs print it.

namespace artifact_bloom {
namespace {

constexpr Literal kHexAndName = R"((?<![\da-f])([\da-f]{32,}+)(?: \*.|  \s*+[^|]))";
// "SHA256 (name) = hex" and "SHA2-256(name)= hex". The name may hold anything.
constexpr Literal kTagged = R"(^([^(]{0,16}+)\((?>(.*)\))\s*=\s*)";

// Whether a file's name goes on with another line of a checksum program.
bool HasChecksumLineWithin(std::string_view name, Algorithm wanted) {
  for (std::string_view hex; Consume<kHexAndName>(name, hex);) {
    if (hex.size() >= wanted.digits()) return true;
  }
  return false;
}

Record CutListLine(std::string_view line, std::string_view heading) {
  // sha256sum starts a line with a backslash if it escaped the name.
  if (line.starts_with('\\')) Consume<R"(^\\(?![\\x]))">(line);
  std::string_view tag;
  if (std::string_view name; line.contains('(') && Consume<kTagged>(line, tag, name)) {
    return {
        {{CellRole::kAlgorithm, Trim(tag)}, {CellRole::kFileName, name}, {CellRole::kDigest, line}},
        "",
        name};
  }
  std::string_view rest = line;
  const std::string_view first = TakeWord(rest);
  if (first.size() == 2 && IsHex(first)) return {{CellRole::kDigest, line}};
  if (first.ends_with(':') && Has<R"(^((?:sha|md|blake).*\d):)">(first, tag))
    return {{CellRole::kAlgorithm, tag}, {CellRole::kDigest, rest}};
  Record record({{CellRole::kDigest, first, heading}}, "",
                rest.substr(rest.starts_with('*') ? 1 : 0));
  const std::string_view gap = line.substr(first.size(), 2);
  const bool is_name = gap == "  " || gap == " *" || rest.starts_with('#');
  if (is_name) record.cells.push_back({CellRole::kFileName, rest});
  while (!is_name && !rest.empty()) record.cells.push_back({CellRole::kBeside, TakeWord(rest)});
  return record;
}

}  // namespace

bool IsChecksumLine(std::string_view line, Algorithm wanted) {
  std::string_view hex;
  return Has<kTagged>(line) ||
         (Has<R"(^\\?)", kHexAndName>(line, hex) && hex.size() == wanted.digits());
}

bool IsListLine(std::string_view line, Algorithm wanted) {
  return std::ranges::any_of(CutListLine(line, "").cells, [wanted](const Cell& cell) {
    return cell.role == CellRole::kDigest && !IsStorePath(cell.text) &&
           FindDigest(cell.text, wanted);
  });
}

void CutDigestList(LineReader& in, DigestExtractor& out) {
  const Algorithm wanted = out.algorithm();
  bool has_begun = false;
  std::string title;
  while (in.NextWithContent()) {
    const std::string_view line = in.line();
    out.Refuse(CheckToolWentOn(line));
    if (line == title || IsNullMarker(line) || IsDecoration(line)) continue;
    if (!has_begun && !LooksLikeDigest(line)) {
      title = line;
      continue;
    }
    if (!std::exchange(has_begun, true) && !title.contains(' ') &&
        NamesOtherAlgorithm(title, wanted)) {
      return out.Refuse(InvalidArgument("the heading ", Quoted(title), " names another algorithm"));
    }
    Record record = CutListLine(line, title);
    record.original = in.original();
    const std::string_view name = record.subject;
    // Two files were joined. With `sha256sum -z`, though, a name may hold whole lines.
    const bool is_joined = name.contains(' ') && in.preview().terminator == '\n' &&
                           HasChecksumLineWithin(name, wanted);
    const Cell& first = record.cells[0];
    if ((is_joined || record.cells.back().role == CellRole::kBeside) &&
        first.role == CellRole::kDigest && !LooksLikeDigest(first.text) &&
        CountDigestLike(name) > 0) {
      out.Reject(InvalidArgument(Quoted(line),
                                 " does not start with a digest; choose its place with --column"));
    } else if (is_joined) {
      out.Reject(InvalidArgument("it has several digests; put one on each line"));
    } else {
      out.Settle(record);
    }
  }
}

}  // namespace artifact_bloom
