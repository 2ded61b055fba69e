#include "loader/listing/column_choice.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "loader/listing/spelling.h"

namespace artifact_bloom {
namespace {

std::optional<size_t> FindColumn(const std::vector<ColumnSample>& columns, std::string_view name) {
  auto found = std::ranges::find(columns, name, &ColumnSample::name);
  if (found == columns.end() && !PlainName(name).empty()) {
    found = std::ranges::find(columns, PlainName(name),
                              [](const ColumnSample& column) { return PlainName(column.name); });
  }
  return found == columns.end() ? std::nullopt : std::optional<size_t>(found - columns.begin());
}

// These tools list values that look like digests, and name no stored content: Docker an image's id,
// S3 an owner's, and rclone the last part of each path.
std::optional<size_t> ColumnOfKnownTool(const std::vector<ColumnSample>& columns) {
  if (FindColumn(columns, "repository")) return FindColumn(columns, "digest");
  if (std::ranges::any_of(
          columns, [](const auto& one) { return one.holds_digests && NamesDigest(one.name); })) {
    return std::nullopt;
  }
  for (const auto& [path, beside] : {std::pair("key", "etag"), {"path", "isdir"}}) {
    const std::optional<size_t> index = FindColumn(columns, path);
    if (index && columns[*index].holds_paths && FindColumn(columns, beside)) return index;
  }
  return std::nullopt;
}

Status TooManyColumns(const std::vector<ColumnSample>& columns,
                      const std::vector<size_t>& holding) {
  std::string list;
  for (const size_t i : std::span(holding).first(std::min<size_t>(holding.size(), 5))) {
    list += Cat(list.empty() ? "" : ", ",
                columns[i].name.empty() ? Cat(i + 1) : Quoted(columns[i].name));
  }
  return InvalidArgument(holding.size() == 2 ? "two" : "several", " columns hold digests (", list,
                         "); choose one with --column");
}

StatusOr<size_t> DetectColumn(const std::vector<ColumnSample>& columns) {
  std::vector<size_t> holding;
  std::vector<size_t> paths;
  std::vector<size_t> named;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].holds_digests && !NamesOtherAlgorithm(columns[i].name)) holding.push_back(i);
    if (columns[i].holds_paths || columns[i].holds_urls) paths.push_back(i);
    if (NamesDigest(columns[i].name)) named.push_back(i);
  }
  if (holding.empty() && paths.size() == 1) return paths.front();
  if (holding.empty()) holding = paths;
  // Its rows will say what is wrong, unless they are base 64.
  if (holding.empty() && !named.empty()) {
    const auto best =
        std::ranges::find_if(named, [&](size_t i) { return NamesSha256(columns[i].name); });
    return best == named.end() ? named.front() : *best;
  }
  if (holding.empty()) return InvalidArgument("no column holds SHA-256 digests");
  if (holding.size() == 1 && (named.empty() || NamesDigest(columns[holding[0]].name))) {
    return holding[0];
  }
  if (holding.size() == 1) holding.push_back(named.front());
  return TooManyColumns(columns, holding);
}

}  // namespace

void ColumnSample::Note(std::string_view cell) {
  if (IsStorePath(cell)) {
    holds_paths = true;
  } else if (FindDigest(cell)) {
    (cell.contains("://") ? holds_urls : holds_digests) = true;
  }
}

ColumnSample& ColumnNamed(std::vector<ColumnSample>& columns, std::string_view name) {
  const auto found = std::ranges::find(columns, name, &ColumnSample::name);
  return found != columns.end() ? *found : columns.emplace_back(std::string(name));
}

StatusOr<size_t> ChooseColumn(const std::vector<ColumnSample>& columns, Ledger& ledger) {
  const std::string& requested = ledger.out().options().column;
  if (const auto index =
          requested.empty() ? ColumnOfKnownTool(columns) : FindColumn(columns, requested)) {
    ledger.NoteColumnIsChosen();
    return *index;
  }
  if (size_t number = 0; absl::SimpleAtoi(requested, &number) && number - 1 < columns.size()) {
    ledger.NoteColumnIsChosen();
    return number - 1;
  }
  if (!requested.empty()) {
    return InvalidArgument("there is no column ", Quoted(requested),
                           "; --column takes a name from the header, or a number from 1");
  }
  return DetectColumn(columns);
}

}  // namespace artifact_bloom
