#include "loader/listing/forms.h"
#include "loader/listing/spelling.h"

// Paths of a store, among whatever else find, ls, rclone or the AWS command line print on a line.

namespace artifact_bloom {
namespace {

// `aws s3api --output text` gives a line to each object's owner, whose id has 64 hex digits.
bool IsOwnerLine(std::string_view line) { return StartsWithIgnoringCase(line, "owner\t"); }

Record CutPathLine(std::string_view line) {
  Record record;
  const bool has_tabs = line.contains('\t');
  bool has_path = false;
  bool is_link_target = false;
  for (std::string_view rest = line; !rest.empty();) {
    const std::string_view word = TakeWord(rest);
    const size_t index = record.cells.size();
    // `aws s3 ls` prints the date, the time and the size.
    if (word == "0" && (has_tabs || (index == 2 && record.cells[1].text.contains(':')))) {
      record.is_empty_file = true;
    }
    if (word == "->") {
      for (const Cell& cell : record.cells) has_path = has_path || IsStorePath(cell.text);
      is_link_target = has_path;
    }
    const bool is_path = index == 0 || word.find_first_of("/\\") != std::string_view::npos;
    const Place other = IsOwnerLine(line) || !has_tabs ? Place::kOtherField : Place::kBeside;
    const Place place = is_path ? Place::kStorePath : other;
    record.cells.push_back({is_link_target ? Place::kFileName : place, word});
  }
  return record;
}

}  // namespace

bool IsPathList(const LineReader& input) {
  for (const std::string_view original : input.sample_lines()) {
    const std::string_view line = Clean(original);
    if (line.starts_with('#') || IsOwnerLine(line)) continue;
    if (IsListLine(line)) return false;
    bool has_path = false;
    for (const Cell& cell : CutPathLine(line).cells) {
      const bool is_path = IsStorePath(cell.text);
      // Either makes it a table.
      if (cell.text == "|" || (is_path && cell.text.find_first_of(",;|\"") != std::string::npos) ||
          (line.contains('\t') && !is_path && FindDigest(cell.text))) {
        return false;
      }
      has_path = has_path || is_path;
    }
    if (has_path) return !IsTable(input) || line.contains('\t');
  }
  return false;
}

Status CutPathList(LineReader& input, Ledger& ledger) {
  return input.ForEachLine([&](std::string_view original) {
    const std::string_view line = Clean(original);
    if (line.starts_with('#')) return ledger.Settle(Place::kComment, line);
    Record record = CutPathLine(line);
    // Of several paths on one line, `check --missing` prints only those that are missing.
    const bool has_several =
        std::ranges::count(record.cells, Place::kStorePath, &Cell::place) > 1 &&
        line.contains('\t') && record.cells[0].text.contains('/');
    record.original = has_several ? "" : original;
    return ledger.Settle(record);
  });
}

}  // namespace artifact_bloom
