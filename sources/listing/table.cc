#include <csv.h>

#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "sources/listing/formats.h"

// CSV with any separator, and the tables that psql, PowerShell and docker print.

namespace artifact_bloom {
namespace {

using Cells = std::vector<std::string>;

// A space as the separator stands for any run of white space. No cells while a quoted one is open,
// and goes on in the next line.
Cells SplitRow(std::string_view row, char separator) {
  constexpr size_t kUsualCells = 8;
  Cells cells;
  cells.reserve(kUsualCells);
  const auto add_cell = [](void* text, size_t size, void* to) {
    static_cast<Cells*>(to)->emplace_back(Clean({static_cast<char*>(text), size}));
  };
  if (separator == ' ') {
    for (row = Clean(row); !row.empty();) cells.emplace_back(TakeWord(row));
    return cells;
  }
  if (row.starts_with(kByteOrderMark)) row.remove_prefix(kByteOrderMark.size());
  if (separator != '|' && row.contains('"')) {
    csv_parser parser{};
    csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
    csv_set_delim(&parser, separator);
    csv_set_space_func(&parser, [](unsigned char c) { return c == ' ' ? 1 : 0; });
    const size_t read = csv_parse(&parser, row.data(), row.size(), add_cell, nullptr, &cells);
    const bool is_closed = csv_fini(&parser, add_cell, nullptr, &cells) == 0;
    csv_free(&parser);
    if (read == row.size() && is_closed) return cells;
    cells.clear();
    // In a line that is not CSV, as with 5" disk, a quote is text.
    if (read == row.size() || row.contains('\n')) return cells;
  }
  std::string text(row);
  if (separator == '|' && row.contains('\xe2'))
    absl::StrReplaceAll({{"│", "|"}, {"║", "|"}}, &text);
  for (const auto cell : absl::StrSplit(text, separator)) {
    cells.emplace_back(Clean({cell.data(), cell.size()}));
  }
  return cells;
}

bool HoldsDigest(std::string_view cell, Algorithm wanted) {
  return FindDigest(cell, wanted) || IsStorePath(cell);
}

bool IsBareHash(std::string_view cell, Algorithm wanted) {
  const bool is_word = !cell.contains(' ') && (!cell.contains('/') || cell.ends_with('='));
  return !Has<"[,;|\t]">(cell) && (HoldsDigest(cell, wanted) || (is_word && LooksLikeDigest(cell)));
}

// Finds the separator under which the first rows have a cell with a digest.
std::optional<char> FindSeparator(const Preview& preview) {
  // The headers of docker images and Get-FileHash, whose columns are padded with spaces.
  constexpr Literal kAligned = R"(^(?!.*[|\t])(repository (.* )?digest|algorithm (.* )?hash)( |$))";
  const auto is_bare_hash = [&](std::string_view cell) {
    return IsBareHash(cell, preview.algorithm);
  };
  for (const std::string_view original : preview.lines) {
    const std::string_view line = Clean(original);
    if (Has<kAligned>(line)) return ' ';
    if (line.starts_with('#') || !LooksLikeDigest(line)) continue;
    if (IsChecksumLine(line, preview.algorithm)) break;
    for (const char separator : {'\t', ',', ';', '|'}) {
      const Cells cells = SplitRow(original, separator);
      const bool is_row = cells.size() > 1 || line.starts_with('"');
      if (is_row && std::ranges::any_of(cells, is_bare_hash)) return separator;
    }
    if (IsListLine(line, preview.algorithm)) break;
  }
  return std::nullopt;
}

// With --layout, finds the separator under which a row has a cell with a matching path.
std::optional<char> FindSeparatorOfPaths(const Preview& preview, const Layouts& layouts) {
  const auto matches = [&](const std::string& cell) {
    return !Has<"[,;|\t]">(cell) && IsStorePath(cell, layouts);
  };
  for (const std::string_view line : preview.lines) {
    for (const char separator : {'\t', ',', ';', '|'}) {
      if (std::ranges::any_of(SplitRow(line, separator), matches)) return separator;
    }
  }
  return std::nullopt;
}

// The last row before the data that names a digest column, or else the last with several names.
// Also gives how many lines the titles and the header take.
std::pair<Cells, size_t> FindHeader(const Preview& preview, char separator,
                                    const Layouts& layouts) {
  const auto is_data = [&](const std::string& cell) {
    return HoldsDigest(cell, preview.algorithm) || IsStorePath(cell, layouts);
  };
  const auto labels_digest = [&](std::string_view cell) {
    return LabelsDigest(cell, preview.algorithm);
  };
  Cells header;
  size_t lines = 0;
  bool is_named = false;
  for (size_t i = 0; i < preview.lines.size() && !LooksLikeDigest(preview.lines[i]); ++i) {
    const Cells cells = SplitRow(preview.lines[i], separator);
    if (std::ranges::any_of(cells, is_data)) break;
    const auto names = std::ssize(cells) - std::ranges::count_if(cells, IsDecoration);
    const bool names_digest = names >= 2 && std::ranges::any_of(cells, labels_digest);
    if (names == 0 || (is_named && !names_digest)) continue;
    if (names >= 2 || cells.size() == 1) header = cells;
    lines = i + 1;
    is_named = names_digest;
  }
  return {header, lines};
}

void CutRow(std::string_view row, const Cells& cells, const Cells& header, bool is_psql,
            DigestExtractor& out) {
  Record record({}, row);
  std::string_view chosen;
  for (size_t i = 0; i < cells.size(); ++i) {
    const std::string_view label = i < header.size() ? std::string_view(header[i]) : "";
    // S3 Inventory has no header, and the size follows the key.
    if (label.empty() && !chosen.empty() && cells[i] == "0") record.cells.push_back(kEmptyFile);
    const CellRole role = out.columns().RoleOf(i, label, cells[i]);
    if (IsForContent(role)) chosen = cells[i];
    // psql prints NULL as nothing.
    record.cells.push_back(
        {role, is_psql && cells[i].empty() ? "null" : std::string_view(cells[i]), label});
  }
  // In an inventory of all versions, these are IsLatest and IsDeleteMarker.
  if (header.empty() && cells.size() > 4 &&
      Has<"^(false(true|false)|truetrue)$">(cells[3] + cells[4])) {
    record.cells.push_back(kDeletedOrReplaced);
  }
  if (Clean(row).starts_with('#') && !FindDigest(chosen, out.algorithm()))
    return out.PassOver(CellRole::kComment, row);
  if (cells != header && !IsDecoration(Clean(row))) out.SettleRow(record);
}

}  // namespace

bool IsTable(const Preview& preview) { return FindSeparator(preview).has_value(); }

void CutTable(LineReader& in, DigestExtractor& out) {
  constexpr size_t kLongestRow = 64 << 10;
  if (IsFieldList(in.preview())) return CutFieldList(in, out);
  const Layouts& layouts = out.receiver().options().layouts;
  const char separator =
      (layouts.empty() ? FindSeparator(in.preview()) : FindSeparatorOfPaths(in.preview(), layouts))
          .value_or(' ');
  const auto [header, header_lines] = FindHeader(in.preview(), separator, layouts);
  for (size_t i = 0; i < header.size(); ++i) out.columns().RoleOf(i, header[i], "");
  std::string row;
  while (row.size() <= kLongestRow && in.Next()) {
    if (out.receiver().line() <= header_lines || (row.empty() && in.line().empty())) continue;
    // A row of a table of log messages may begin as an error does.
    if (row.empty() && CountDigestLike(in.line()) == 0) out.Refuse(CheckToolWentOn(in.line()));
    const bool stays_open = !row.empty() && !in.line().contains('"');
    row += in.original();
    const Cells cells = stays_open ? Cells() : SplitRow(row, separator);
    if (cells.empty()) {
      row += '\n';
    } else {
      CutRow(std::exchange(row, {}), cells, header, separator == '|', out);
    }
  }
  if (!row.empty()) out.Refuse(InvalidArgument("a quote is never closed"));
}

}  // namespace artifact_bloom
