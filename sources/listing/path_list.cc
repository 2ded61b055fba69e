#include "sources/listing/formats.h"

// Paths of a store, among whatever else find, ls, rclone or the AWS command line print on a line.

namespace artifact_bloom {
namespace {

// `aws s3api --output text` gives a line to each object's owner, whose id has 64 hex digits.
bool IsOwnerLine(std::string_view line) { return StartsWithIgnoringCase(line, "owner\t"); }

// Whether a 0 before `rest` is the file's size. In `ls -ln` an owner has a number after it, and in
// `find -ls` a count of blocks has permissions. tar gives a link no size.
bool IsSize(std::string_view line, std::string_view rest) {
  return !Has<R"(^(\d+([.,]\d)?[kmgt]? |.[-r][-w]))">(rest) && !Has<"^[lh][-r][-w]">(line);
}

Record CutPathLine(std::string_view line, const Layouts& layouts = {}) {
  Record record;
  auto& cells = record.cells;
  const CellRole other =
      IsOwnerLine(line) || !line.contains('\t') ? CellRole::kOtherField : CellRole::kBeside;
  size_t before_arrow = 0;
  for (std::string_view rest = line; !rest.empty();) {
    const std::string_view word = TakeWord(rest);
    const bool is_path = cells.empty() || word.contains('/') || word.contains('\\') ||
                         (!layouts.empty() && !IsOwnerLine(line) && IsStorePath(word, layouts));
    cells.push_back({is_path ? CellRole::kStorePath : other, word});
    if (word == "0B" || (word == "0" && IsSize(line, rest))) cells.push_back(kEmptyFile);
    // From `aws s3api list-object-versions`.
    if (word == "DELETEMARKERS" || (word == "False" && line.starts_with("VERSIONS\t"))) {
      cells.push_back(kDeletedOrReplaced);
    }
    // From `mc ls --versions`, as in "v2 DEL".
    if (std::string_view kind; Has<R"(^v\d+$)">(word) && Has<R"(^(put|del)\s)">(rest, kind)) {
      cells.push_back({CellRole::kOtherField, word.substr(1), kVersionNumber});
      if (kind == "DEL") cells.push_back(kDeleteMarker);
    }
    if (word != "->") continue;
    const auto link = std::span(cells).subspan(std::exchange(before_arrow, cells.size()));
    if (std::ranges::any_of(link,
                            [&](const Cell& cell) { return IsStorePath(cell.text, layouts); })) {
      cells.push_back({CellRole::kFileName, std::exchange(rest, {})});
    }
  }
  return record;
}

}  // namespace

bool IsPathList(const Preview& preview) {
  for (const std::string_view original : preview.lines) {
    const std::string_view line = Clean(original);
    if (line.starts_with('#') || IsOwnerLine(line)) continue;
    const Record record = CutPathLine(line);
    const auto makes_table = [&](std::string_view word) {
      return IsStorePath(word)
                 ? Has<"[,;|\"]">(word)
                 : word == "|" || (line.contains('\t') && FindDigest(word, preview.algorithm));
    };
    if (IsListLine(line, preview.algorithm) ||
        std::ranges::any_of(record.cells, makes_table, &Cell::text))
      break;
    if (std::ranges::any_of(record.cells,
                            [](const Cell& cell) { return IsStorePath(cell.text); })) {
      return line.contains('\t') || !IsTable(preview);
    }
  }
  return false;
}

void CutPathList(LineReader& in, DigestExtractor& out) {
  while (in.NextWithContent()) {
    out.Refuse(CheckToolWentOn(in.line()));
    Record record = CutPathLine(in.line(), out.receiver().options().layouts);
    // Of several paths on one line, `check --missing` prints only those that are missing.
    const bool has_several =
        std::ranges::count(record.cells, CellRole::kStorePath, &Cell::role) > 1 &&
        in.line().contains('\t') && record.cells[0].text.contains('/');
    record.original = has_several ? "" : in.original();
    out.Settle(record);
  }
}

}  // namespace artifact_bloom
