#include "loader/listing/table_layout.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "loader/listing/column_choice.h"
#include "loader/listing/forms.h"
#include "loader/listing/spelling.h"

namespace artifact_bloom {
namespace {

bool HoldsDigest(const std::string& cell) { return ParseSpelledDigest(cell).ok(); }

bool IsBareHash(std::string_view cell) {
  return ParseSpelledDigest(cell).ok() ||
         (LooksLikeDigest(cell) && !cell.contains(' ') && !cell.contains('/') &&
          cell.find_first_of(",;|\t") == std::string_view::npos);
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

StatusOr<size_t> RequestedColumn(const Cells& header, const std::string& requested) {
  const auto exact = std::ranges::find(header, requested);
  const auto near = std::ranges::find_if(header, [&](const std::string& name) {
    return !PlainName(name).empty() && PlainName(name) == PlainName(requested);
  });
  if (exact != header.end()) return exact - header.begin();
  if (near != header.end()) return near - header.begin();
  if (size_t number = 0; absl::SimpleAtoi(requested, &number) && number >= 1) return number - 1;
  return InvalidArgument("there is no column ", Quoted(requested),
                         "; --column takes a name from the header, or a number from 1");
}

StatusOr<size_t> DetectedColumn(const LineReader& input, const TableLayout& layout) {
  std::vector<ColumnSample> columns;
  for (const std::string& name : layout.header) columns.push_back({name});
  for (const std::string_view line :
       std::span(input.sample_lines()).subspan(layout.lines_before_data)) {
    const Cells cells = SplitRow(line, layout.separator).value_or(Cells{});
    columns.resize(std::max(columns.size(), cells.size()));
    for (size_t i = 0; i < cells.size(); ++i) {
      if (!columns[i].holds_digests) columns[i].holds_digests = HoldsDigest(cells[i]);
    }
  }
  return ChooseColumn(columns);
}

}  // namespace

std::optional<Cells> SplitRow(std::string_view row, char separator) {
  Cells cells;
  if (separator == ' ') {
    for (row = Clean(row); !row.empty();) cells.emplace_back(TakeWord(row));
    return cells;
  }
  std::string cell;
  bool is_quoted = false;
  bool is_at_start = true;
  for (size_t i = row.starts_with("\xef\xbb\xbf") ? 3 : 0; i < row.size(); ++i) {
    const char c = row[i];
    if (c == '"' && is_quoted && row.substr(i).starts_with("\"\"")) {
      cell += row[i++];
    } else if (c == '"' && separator != '|' && (is_quoted || is_at_start)) {
      is_quoted = !is_quoted;
    } else if (c == separator && !is_quoted) {
      cells.emplace_back(Clean(std::exchange(cell, {})));
    } else {
      cell += c;
    }
    is_at_start = !is_quoted && (c == separator || (is_at_start && c == ' '));
  }
  if (is_quoted) return std::nullopt;
  cells.emplace_back(Clean(cell));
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
    if (ParseListLine(line).ok()) return std::nullopt;
  }
  return std::nullopt;
}

StatusOr<TableLayout> FindLayout(const LineReader& input, const std::string& requested) {
  TableLayout layout{.separator = FindSeparator(input).value_or(' ')};
  FindHeader(input, layout);
  AB_ASSIGN_OR_RETURN(layout.digest_column, requested.empty()
                                                ? DetectedColumn(input, layout)
                                                : RequestedColumn(layout.header, requested));
  for (size_t i = 0; i < layout.header.size(); ++i) {
    const std::string name = PlainName(layout.header[i]);
    if (name.ends_with("algorithm") || name == "algo" || name == "alg") layout.algorithm_column = i;
  }
  return layout;
}

}  // namespace artifact_bloom
