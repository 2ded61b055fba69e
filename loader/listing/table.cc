#include <algorithm>

#include "loader/listing/forms.h"
#include "loader/listing/spelling.h"
#include "loader/listing/table_layout.h"

// CSV with any separator, and the tables that psql, PowerShell and docker print.
namespace artifact_bloom {
namespace {

Status ReadRow(const TableLayout& layout, const Cells& cells, std::string_view original,
               Collector& out) {
  const auto cell_at = [&](size_t i) { return i < cells.size() ? std::string_view(cells[i]) : ""; };
  const std::string_view cell = cell_at(layout.digest_column);
  const StatusOr<Digest> digest = layout.algorithm_column
                                      ? ParseLabelledDigest(cell_at(*layout.algorithm_column), cell)
                                      : ParseSpelledDigest(cell);
  if (digest.ok()) return out.Take(digest, original);
  const std::string_view line = Clean(original);
  // psql prints NULL as nothing.
  const bool is_null = IsNullMarker(cell) || (layout.separator == '|' && cell.empty() &&
                                              layout.digest_column < cells.size());
  if (is_null || IsDecoration(line) || line.starts_with('#') || cells == layout.header)
    return OkStatus();
  return out.Take(digest, original);
}

}  // namespace

bool IsTable(const LineReader& input) { return FindSeparator(input).has_value(); }

Status ReadTable(LineReader& input, Collector& out) {
  const StatusOr<TableLayout> layout = FindLayout(input, out.options().column);
  if (!layout.ok()) return out.Refuse(layout.status());
  size_t number = 0;
  std::string row;
  AB_RETURN_IF_ERROR(input.ForEachLine([&](std::string_view line) {
    if (++number <= layout->lines_before_data) return OkStatus();
    const bool stays_open = !row.empty() && !line.contains('"');
    row += line;
    const std::optional<Cells> cells = stays_open ? std::nullopt : SplitRow(row, layout->separator);
    if (cells) return ReadRow(*layout, *cells, std::exchange(row, {}), out);
    row += '\n';
    constexpr size_t kLongestRow = 64 << 10;
    return row.size() <= kLongestRow ? OkStatus()
                                     : out.Refuse(InvalidArgument("a quote is never closed"));
  }));
  return row.empty() ? OkStatus() : out.Refuse(InvalidArgument("a quote is never closed"));
}

}  // namespace artifact_bloom
