#include "sources/listing/formats.h"

// A field a line: `psql -x` and PowerShell's Format-List.

namespace artifact_bloom {
namespace {

constexpr Literal kRecordStart = R"(^.{0,11}\[ record )";

// The label and the value. A line without a label goes on with the field before.
std::pair<std::string_view, std::string_view> SplitField(std::string_view line, bool is_psql) {
  std::string_view label;
  if (const size_t colon = line.find(" :"); !is_psql && colon != std::string_view::npos) {
    label = line.substr(0, colon);
    line.remove_prefix(colon + 2);
  } else if (is_psql && !Has<kRecordStart>(line)) {
    Has<"^", kBar, "(.*)", kBar, "$">(line, line);
    if (Consume<"^(.*?)", kBar>(line, label) && Clean(line).empty()) line = "null";
  }
  return {Clean(label), Clean(line)};
}

}  // namespace

bool IsFieldList(const Preview& preview) {
  return AnyLineHas<kRecordStart, R"(|^hash\s* :)">(preview);
}

void CutFieldList(LineReader& in, DigestExtractor& out) {
  constexpr size_t kMostFields = 2000;
  const bool is_psql = AnyLineHas<kRecordStart>(in.preview());
  Record record;
  auto& cells = record.cells;
  // The record points into this, so it has room for the longest and two copies of one more line.
  std::string kept;
  kept.reserve(3 * kMaxLineBytes);
  const auto keep = [&](std::string_view text) {
    kept += text;
    return std::string_view(kept).substr(kept.size() - text.size());
  };
  while (kept.size() <= kMaxLineBytes && cells.size() <= kMostFields) {
    if (!in.Next()) return out.SettleRow(record);
    auto [label, value] = SplitField(in.original(), is_psql);
    if ((is_psql || label.empty()) && IsDecoration(in.line())) continue;
    // Fields come in any order, so the first to come again starts the next record.
    if (label.empty() ? Has<kRecordStart>(value)
                      : std::ranges::count(cells, label, &Cell::label) > 0) {
      out.SettleRow(record);
      cells.clear();
      kept.clear();
    }
    if (!label.empty()) {
      const bool is_path = !is_psql && IsIgnoringCase(label, "path");
      const CellRole role =
          is_path ? CellRole::kFileName : out.columns().RoleOf(ToLower(label), value);
      if (IsForContent(role)) record.original = keep(in.original());
      out.PassOver(CellRole::kOtherField, label);
      label = keep(label);
      cells.push_back({role, keep(value), label, out.receiver().line()});
    } else if (cells.empty()) {
      out.Settle({{CellRole::kBeside, value}});
    } else if (Cell& last = cells.back();
               last.role == CellRole::kDigest && last.text.size() < out.algorithm().digits()) {
      last.text = {last.text.begin(), keep(value).end()};  // A narrow terminal wraps a value.
    } else {
      cells.push_back({CellRole::kBeside, keep(value), "", out.receiver().line()});
    }
  }
  out.Refuse(InvalidArgument("the record is too long"));
}

}  // namespace artifact_bloom
