#include "loader/listing/forms.h"
#include "loader/listing/spelling.h"

namespace artifact_bloom {
namespace {

// "SHA256 (name) = hex" and "SHA2-256(name)= hex". The name may hold anything.
bool CutTaggedLine(std::string_view line, Record& record) {
  constexpr size_t kLongestTag = 16;
  const size_t open = line.substr(0, kLongestTag + 1).find('(');
  if (open == std::string_view::npos) return false;
  const size_t close = line.rfind(')');
  if (close == std::string_view::npos || close < open) return false;
  const std::string_view rest = Trim(line.substr(close + 1));
  if (!rest.starts_with('=')) return false;
  record.subject = line.substr(open + 1, close - open - 1);
  record.cells = {{Place::kAlgorithm, Trim(line.substr(0, open))},
                  {Place::kFileName, record.subject},
                  {Place::kDigest, Trim(rest.substr(1))}};
  return true;
}

// sha256sum starts a line with a backslash if it escaped the name.
std::string_view WithoutEscapeMark(std::string_view line) {
  const bool is_marked =
      line.starts_with('\\') && !StartsWithIgnoringCase(line, "\\x") && !line.starts_with("\\\\");
  return line.substr(is_marked ? 1 : 0);
}

// As when two files are joined, and the first lacks its last line end.
bool HoldsChecksumLine(std::string_view name) {
  constexpr size_t kHexDigits = 2 * Digest::kSize;
  for (size_t gap = kHexDigits; (gap = name.find(' ', gap)) < name.size(); ++gap) {
    if (IsChecksumLine(name.substr(gap - kHexDigits))) return true;
  }
  return false;
}

Record CutListLine(std::string_view line, std::string_view heading) {
  Record record;
  line = WithoutEscapeMark(line);
  if (CutTaggedLine(line, record)) return record;
  std::string_view rest = line;
  const std::string_view first = TakeWord(rest);
  if (first.size() == 2 && IsHex(first)) return {.cells = {{Place::kDigest, line}}};
  if (first.ends_with(':') && StartsWithIgnoringCase(first, "sha")) {
    return {
        .cells = {{Place::kAlgorithm, first.substr(0, first.size() - 1)}, {Place::kDigest, rest}}};
  }
  record.cells.reserve(2);
  record.cells.push_back({Place::kDigest, first, heading});
  record.subject = rest.substr(rest.starts_with('*') ? 1 : 0);
  const std::string_view gap = line.substr(first.size(), 2);
  if (gap == "  " || gap == " *" || rest.starts_with('#')) {
    record.cells.push_back({Place::kFileName, std::exchange(rest, {})});
  }
  while (!rest.empty()) record.cells.push_back({Place::kBeside, TakeWord(rest)});
  return record;
}

}  // namespace

bool IsChecksumLine(std::string_view line) {
  line = WithoutEscapeMark(line);
  if (Record record; CutTaggedLine(line, record)) return true;
  if (line.size() < 67 || !IsHex(line.substr(0, 64))) return false;
  const std::string_view gap = line.substr(64, 2);
  return gap == " *" || (gap == "  " && !Trim(line.substr(66)).starts_with('|'));
}

bool IsListLine(std::string_view line) {
  return std::ranges::any_of(CutListLine(line, "").cells, [](const Cell& cell) {
    return cell.place == Place::kDigest && !IsStorePath(cell.text) && FindDigest(cell.text);
  });
}

Status CutDigestList(LineReader& input, Ledger& ledger) {
  bool has_begun = false;
  std::string title;
  return input.ForEachLine([&](std::string_view original) {
    const std::string_view line = Clean(original);
    if (line.starts_with('#')) return ledger.Settle(Place::kComment, line);
    if (line == title || IsNullMarker(line) || IsDecoration(line)) return OkStatus();
    if (!has_begun && !LooksLikeDigest(line)) {
      title = line;
      return OkStatus();
    }
    if (!std::exchange(has_begun, true) && !title.contains(' ') && NamesOtherAlgorithm(title)) {
      return ledger.out().Refuse(
          InvalidArgument("the heading ", Quoted(title), " names another algorithm"));
    }
    Record record = CutListLine(line, title);
    record.original = original;
    if (record.cells.back().place == Place::kBeside && !LooksLikeDigest(record.cells[0].text) &&
        CountDigestLike(record.subject) > 0) {
      return ledger.out().Take(
          InvalidArgument(Quoted(line),
                          " does not start with a digest; choose its place with --column"),
          original);
    }
    // With `sha256sum -z`, a name may hold whole lines.
    if (!line.contains('\n') && HoldsChecksumLine(record.subject)) {
      return ledger.out().Take(InvalidArgument("it has several digests; put one on each line"),
                               original);
    }
    return ledger.Settle(record);
  });
}

}  // namespace artifact_bloom
