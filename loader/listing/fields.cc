#include "loader/listing/forms.h"

// A field a line: `psql -x` and PowerShell's Format-List.

namespace artifact_bloom {
namespace {

constexpr Literal kRecordStart = R"(^.{0,11}\[ record )";

// A line without a label goes on with the field before.
Cell SplitField(std::string_view line, bool is_psql) {
  std::string_view label;
  if (!is_psql) {
    Consume<"^(.*?) :">(line, label);
  } else if (!Has<kRecordStart>(line)) {
    Has<"^", kBar, "(.*)", kBar, "$">(line, line);
    if (Consume<"^(.*?)", kBar>(line, label) && Clean(line).empty()) line = "null";
  }
  return {Place::kBeside, Clean(line), Clean(label)};
}

}  // namespace

bool IsFieldList(const Preview& preview) {
  return AnyLineHas<kRecordStart, R"(|^hash\s* :)">(preview);
}

void CutFieldList(LineReader& in, Ledger& out) {
  constexpr size_t kMostFields = 2000;
  const bool is_psql = AnyLineHas<kRecordStart>(in.preview());
  Record record;
  auto& cells = record.cells;
  while (in.Next()) {
    if (IsDecoration(in.line())) continue;
    // Fields come in any order, so the first to come again starts the next record.
    const std::string_view label = SplitField(in.original(), is_psql).label;
    if (label.empty() ? Has<kRecordStart>(in.line())
                      : std::ranges::count(cells, label, &Cell::label) > 0) {
      out.SettleRow(std::exchange(record, {}));
    }
    if (record.kept_bytes > kMaxLineBytes || cells.size() > kMostFields) {
      return out.Refuse(InvalidArgument("the record is too long"));
    }
    if (label.empty() && cells.empty()) {
      out.Settle(Place::kBeside, in.line());
      continue;
    }
    const std::string_view line = record.Keep(in.original());
    Cell field = SplitField(line, is_psql);
    if (label.empty() && cells.back().place == Place::kDigest &&
        cells.back().text.size() < 2 * Digest::kSize) {
      cells.back().text =
          record.Keep(Cat(cells.back().text, field.text));  // A narrow window wraps it.
      continue;
    }
    const std::string name = ToLower(label);
    if (!name.empty())
      field.place =
          name == "path" && !is_psql ? Place::kFileName : out.columns().PlaceOf(name, field.text);
    if (IsForContent(field.place)) record.original = line;
    field.line = out.collector().line();
    cells.push_back(field);
    out.collector().PassOver("column not chosen", CountDigestLike(label));
  }
  out.SettleRow(record);
}

}  // namespace artifact_bloom
