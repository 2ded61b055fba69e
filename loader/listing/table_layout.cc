#include "loader/listing/table_layout.h"

#include <csv.h>

#include <algorithm>

#include "absl/strings/str_split.h"
#include "loader/listing/column_choice.h"
#include "loader/listing/forms.h"
#include "loader/listing/spelling.h"

namespace artifact_bloom {
namespace {

bool HoldsDigest(const std::string& cell) { return FindDigest(cell) || IsStorePath(cell); }

bool IsBareHash(const std::string& cell) {
  return cell.find_first_of(",;|\t") == std::string::npos &&
         (HoldsDigest(cell) || (LooksLikeDigest(cell) && !cell.contains(' ') &&
                                (!cell.contains('/') || cell.ends_with('='))));
}

// The headers of Get-FileHash and docker images, whose columns are padded with spaces.
bool IsAlignedHeader(std::string_view line) {
  const Cells words = SplitRow(ToLower(line), ' ').value_or(Cells{});
  const auto has = [&](std::string_view word) { return std::ranges::count(words, word) > 0; };
  return !line.contains('|') && !line.contains('\t') && !words.empty() &&
         ((words[0] == "repository" && has("digest")) || (words[0] == "algorithm" && has("hash")));
}

// The last row before the data that names a digest column, or else the last with several names.
void FindHeader(const LineReader& input, TableLayout& layout) {
  const auto& lines = input.sample_lines();
  bool is_named = false;
  for (size_t i = 0; i < lines.size() && !LooksLikeDigest(lines[i]); ++i) {
    const Cells cells = SplitRow(lines[i], layout.separator).value_or(Cells{});
    if (std::ranges::any_of(cells, HoldsDigest)) break;
    const auto names =
        std::ranges::count_if(cells, [](const auto& cell) { return !IsDecoration(cell); });
    const bool names_digest =
        std::ranges::any_of(cells, [](const auto& cell) { return NamesDigest(cell); });
    if (names == 0 || (is_named && (names < 2 || !names_digest))) continue;
    layout.lines_before_data = i + 1;
    if (names >= 2 || cells.size() == 1) layout.header = cells;
    is_named = names >= 2 && names_digest;
  }
}

struct CsvRow {
  Cells cells;
  bool is_valid = false;
  bool has_ended = false;
};

CsvRow ParseCsv(std::string_view text, char separator) {
  CsvRow row;
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT);
  csv_set_delim(&parser, separator);
  csv_set_space_func(&parser, [](unsigned char c) { return c == ' ' ? 1 : 0; });
  const auto on_cell = [](void* cell, size_t size, void* data) {
    static_cast<CsvRow*>(data)->cells.emplace_back(Clean({static_cast<char*>(cell), size}));
  };
  const auto on_end = [](int /*character*/, void* data) {
    static_cast<CsvRow*>(data)->has_ended = true;
  };
  const std::string line = Cat(text, "\n");
  row.is_valid = csv_parse(&parser, line.data(), line.size(), on_cell, on_end, &row) == line.size();
  csv_free(&parser);
  return row;
}

}  // namespace

std::optional<Cells> SplitRow(std::string_view row, char separator) {
  Cells cells;
  if (separator == ' ') {
    for (row = Clean(row); !row.empty();) cells.emplace_back(TakeWord(row));
    return cells;
  }
  if (row.starts_with(kByteOrderMark)) row.remove_prefix(kByteOrderMark.size());
  if (separator != '|' && row.contains('"')) {
    CsvRow csv = ParseCsv(row, separator);
    if (csv.has_ended) return std::move(csv.cells);
    // In a line that is not CSV, as with 5" disk, a quote is text.
    if (csv.is_valid || row.contains('\n')) return std::nullopt;
  }
  const std::string text = separator == '|' ? WithAsciiBorders(row) : std::string(row);
  for (const auto cell : absl::StrSplit(text, separator)) {
    cells.emplace_back(Clean({cell.data(), cell.size()}));
  }
  return cells;
}

std::optional<char> FindSeparator(const LineReader& input) {
  for (const std::string_view original : input.sample_lines()) {
    const std::string_view line = Clean(original);
    if (IsAlignedHeader(line)) return ' ';
    if (line.starts_with('#') || !LooksLikeDigest(line)) continue;
    if (IsChecksumLine(line)) return std::nullopt;
    for (const char separator : {'\t', ',', ';', '|'}) {
      // The row may be the end of a cell with a line break in it.
      const Cells cells = SplitRow(original, separator).value_or(Cells{});
      if ((cells.size() > 1 || line.starts_with('"')) && std::ranges::any_of(cells, IsBareHash))
        return separator;
    }
    if (IsListLine(line)) return std::nullopt;
  }
  return std::nullopt;
}

StatusOr<TableLayout> FindLayout(const LineReader& input, Ledger& ledger) {
  TableLayout layout{.separator = FindSeparator(input).value_or(' ')};
  FindHeader(input, layout);
  std::vector<ColumnSample> columns;
  for (const std::string& name : layout.header) columns.push_back({name});
  for (const std::string_view line :
       std::span(input.sample_lines()).subspan(layout.lines_before_data)) {
    const Cells cells = SplitRow(line, layout.separator).value_or(Cells{});
    columns.resize(std::max(columns.size(), cells.size()));
    for (size_t i = 0; i < cells.size(); ++i) columns[i].Note(cells[i]);
  }
  AB_ASSIGN_OR_RETURN(layout.chosen, ChooseColumn(columns, ledger));
  for (const ColumnSample& column : columns) layout.places.push_back(PlaceByLabel(column.name));
  layout.places[layout.chosen] = columns[layout.chosen].place();
  return layout;
}

}  // namespace artifact_bloom
