#include "loader/listing/column_choice.h"
#include "loader/listing/forms.h"
#include "loader/listing/spelling.h"

// A field a line: `psql -x` and PowerShell's Format-List.

namespace artifact_bloom {
namespace {

bool StartsRecord(std::string_view line) {
  return line.size() > 10 && ToLower(line.substr(0, 20)).contains("[ record ");
}

// The label and the value. A line without a label goes on with the field before.
std::pair<std::string, std::string> SplitField(std::string_view original, bool is_psql) {
  const std::string line = is_psql ? WithAsciiBorders(original) : std::string(original);
  std::string_view rest = line;
  if (is_psql && rest.starts_with('|') && rest.ends_with('|'))
    rest = rest.substr(1, rest.size() - 2);
  const std::string_view separator = is_psql ? "|" : " :";
  const size_t at = rest.find(separator);
  if (at == std::string_view::npos) return {"", std::string(Clean(rest))};
  return {ToLower(Clean(rest.substr(0, at))),
          std::string(Clean(rest.substr(at + separator.size())))};
}

StatusOr<ColumnSample> ChooseField(const LineReader& input, Ledger& ledger) {
  std::vector<ColumnSample> columns;
  for (const std::string_view line : input.sample_lines()) {
    const auto [label, value] = SplitField(line, true);
    if (!label.empty() && !StartsRecord(line)) ColumnNamed(columns, label).Note(value);
  }
  const StatusOr<size_t> index = ChooseColumn(columns, ledger);
  if (!index.ok()) return ledger.out().Refuse(index.status());
  return columns[*index];
}

}  // namespace

bool IsFieldList(const LineReader& input) {
  return std::ranges::any_of(input.sample_lines(), [](std::string_view line) {
    return StartsRecord(line) || SplitField(line, false).first == "hash";
  });
}

Status CutFieldList(LineReader& input, Ledger& ledger) {
  constexpr size_t kMostFields = 2000;
  const bool is_psql = std::ranges::any_of(input.sample_lines(), StartsRecord);
  AB_ASSIGN_OR_RETURN(const ColumnSample chosen,
                      is_psql ? ChooseField(input, ledger) : ColumnSample{"hash"});
  Record record;
  size_t bytes = 0;
  const auto has = [&](std::string_view label) {
    return std::ranges::count(record.cells, label, &Cell::label) > 0;
  };
  const auto end_record = [&] {
    const bool lacks_digest = !record.cells.empty() && !has(chosen.name);
    bytes = 0;
    AB_RETURN_IF_ERROR(ledger.Settle(std::exchange(record, {})));
    return lacks_digest ? ledger.out().Take(LacksField(chosen.name), "") : OkStatus();
  };
  AB_RETURN_IF_ERROR(input.ForEachLine([&](std::string_view line) {
    if (IsDecoration(Clean(line))) return OkStatus();
    const auto [label, value] =
        StartsRecord(line) ? std::pair("", std::string(line)) : SplitField(line, is_psql);
    // Fields come in any order, so the first to come again starts the next record.
    if (StartsRecord(line) || (!label.empty() && has(label))) AB_RETURN_IF_ERROR(end_record());
    if (label.empty() && record.cells.empty()) return ledger.Settle(Place::kBeside, value);
    bytes += line.size();
    if (bytes > kMaxLineBytes || record.cells.size() > kMostFields) {
      return ledger.out().Refuse(InvalidArgument("the record is too long"));
    }
    if (label.empty() && record.cells.back().place == Place::kDigest &&
        record.cells.back().text.size() < 2 * Digest::kSize) {
      // A narrow window wraps the value.
      record.cells.back().text = record.Keep(Cat(record.cells.back().text, value));
    } else if (label == chosen.name) {
      record.original = record.Keep(line);
      record.cells.push_back({chosen.place(),
                              record.Keep(is_psql && value.empty() ? "null" : value), chosen.name,
                              ledger.out().line()});
    } else {
      const Place place = label == "path" && !is_psql ? Place::kFileName : PlaceByLabel(label);
      record.cells.push_back({place, record.Keep(value), record.Keep(label), ledger.out().line()});
      ledger.out().PassOver("column not chosen", CountDigestLike(label));
    }
    return OkStatus();
  }));
  return end_record();
}

}  // namespace artifact_bloom
