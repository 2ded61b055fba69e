#include "loader/listing/column_choice.h"

#include <algorithm>

#include "loader/listing/spelling.h"

namespace artifact_bloom {

StatusOr<size_t> ChooseColumn(const std::vector<ColumnSample>& columns) {
  const auto has = [&](std::string_view name) {
    return std::ranges::any_of(columns,
                               [&](const auto& column) { return PlainName(column.name) == name; });
  };
  // Docker lists an image's id beside its digest, and only the digest names stored content.
  const bool is_docker = has("repository") && has("digest");
  std::vector<size_t> holding;
  std::vector<size_t> named;
  for (size_t i = 0; i < columns.size(); ++i) {
    const std::string& name = columns[i].name;
    if (is_docker && PlainName(name) == "digest") return i;
    if (columns[i].holds_digests && !NamesOtherAlgorithm(name)) holding.push_back(i);
    if (NamesDigest(name)) named.push_back(i);
  }
  if (holding.empty() && !named.empty()) return named.front();  // Its rows will say what is wrong.
  if (holding.empty()) return InvalidArgument("no column holds SHA-256 digests");
  if (holding.size() == 1 && (named.empty() || NamesDigest(columns[holding[0]].name)))
    return holding[0];

  if (holding.size() == 1) holding.push_back(named.front());
  std::string list;
  for (const size_t i : std::span(holding).first(std::min<size_t>(holding.size(), 5))) {
    list += Cat(list.empty() ? "" : ", ",
                columns[i].name.empty() ? Cat(i + 1) : Quoted(columns[i].name));
  }
  return InvalidArgument(holding.size() == 2 ? "two" : "several", " columns hold digests (", list,
                         "); choose one with --column");
}

}  // namespace artifact_bloom
