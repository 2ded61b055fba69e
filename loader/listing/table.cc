#include "loader/listing/forms.h"
#include "loader/listing/spelling.h"
#include "loader/listing/table_layout.h"

// CSV with any separator, and the tables that psql, PowerShell and docker print.

namespace artifact_bloom {
namespace {

Status SettleRow(const TableLayout& layout, const Cells& cells, std::string_view original,
                 Ledger& ledger) {
  const std::string_view line = Clean(original);
  const size_t chosen = layout.chosen;
  const std::string_view value = chosen < cells.size() ? std::string_view(cells[chosen]) : "";
  if (line.starts_with('#') && !FindDigest(value)) return ledger.Settle(Place::kComment, line);
  if (cells == layout.header || IsDecoration(line)) return OkStatus();
  if (chosen >= cells.size()) {
    return ledger.out().Take(InvalidArgument(Quoted(line), " has no column ", chosen + 1),
                             original);
  }
  Record record{original};
  record.cells.reserve(cells.size());
  for (size_t i = 0; i < cells.size(); ++i) {
    const std::string_view label =
        i < layout.header.size() ? std::string_view(layout.header[i]) : "";
    // psql prints NULL as nothing.
    if (i == chosen && layout.separator == '|' && value.empty()) continue;
    const std::string_view text = cells[i];
    record.cells.push_back(
        {i < layout.places.size() ? layout.places[i] : Place::kBeside, text, label});
    // S3 Inventory has no header, and the size follows the key.
    if (text == "0" && (label.empty() ? i > chosen : PlainName(label) == "size")) {
      record.is_empty_file = true;
    }
  }
  return ledger.Settle(record);
}

}  // namespace

bool IsTable(const LineReader& input) { return FindSeparator(input).has_value(); }

Status CutTable(LineReader& input, Ledger& ledger) {
  constexpr size_t kLongestRow = 64 << 10;
  if (IsFieldList(input)) return CutFieldList(input, ledger);
  const StatusOr<TableLayout> layout = FindLayout(input, ledger);
  if (!layout.ok()) return ledger.out().Refuse(layout.status());
  const auto never_closed = [&] {
    return ledger.out().Refuse(InvalidArgument("a quote is never closed"));
  };
  size_t number = 0;
  std::string row;
  AB_RETURN_IF_ERROR(input.ForEachLine([&](std::string_view line) {
    if (++number <= layout->lines_before_data) return OkStatus();
    const bool stays_open = !row.empty() && !line.contains('"');
    row += line;
    const std::optional<Cells> cells = stays_open ? std::nullopt : SplitRow(row, layout->separator);
    if (cells) return SettleRow(*layout, *cells, std::exchange(row, {}), ledger);
    row += '\n';
    return row.size() <= kLongestRow ? OkStatus() : never_closed();
  }));
  return row.empty() ? OkStatus() : never_closed();
}

}  // namespace artifact_bloom
