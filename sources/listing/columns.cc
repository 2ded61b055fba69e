#include "sources/listing/columns.h"

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "sources/listing/spelling.h"
#include "sources/store/store_path.h"

namespace artifact_bloom {
namespace {

// In lower case, with letters and digits alone: "SHA-256" becomes "sha256".
std::string Plain(std::string_view name) {
  std::string plain = ToLower(name);
  std::erase_if(plain, [](char c) { return !absl::ascii_isalnum(c); });
  return plain;
}

CellRole RoleByLabel(std::string_view label, Algorithm wanted) {
  if (LabelsAlgorithm(label)) return CellRole::kAlgorithm;
  return NamesOtherAlgorithm(label, wanted) ? CellRole::kOtherAlgorithm : CellRole::kBeside;
}

}  // namespace

CellRole Columns::RoleOf(size_t index, std::string_view name, std::string_view value) {
  const bool is_new = index >= columns_.size();
  if (chosen_ != nullptr)
    return is_new ? RoleByLabel(name, layouts_.algorithm()) : columns_[index].role;
  Column& column = is_new ? columns_.emplace_back(std::string(name)) : columns_[index];
  if (IsStorePath(value, layouts_)) {
    column.holds_paths = true;
  } else if (layouts_.empty() && FindDigest(value, layouts_.algorithm())) {
    (value.contains("://") ? column.holds_urls : column.holds_digests) = true;
  }
  return column.role;
}

CellRole Columns::RoleOf(const std::string& name, std::string_view value) {
  if (chosen_ == nullptr) indexes_.try_emplace(name, indexes_.size());
  const auto known = indexes_.find(name);
  return RoleOf(known == indexes_.end() ? columns_.size() : known->second, name, value);
}

Column* Columns::Find(std::string_view name) {
  auto found = std::ranges::find(columns_, name, &Column::name);
  if (found == columns_.end() && !Plain(name).empty()) {
    found = std::ranges::find(columns_, Plain(name), [](auto& one) { return Plain(one.name); });
  }
  return found == columns_.end() ? nullptr : &*found;
}

// These tools list values that look like digests, and name no stored content: Docker an image's id,
// S3 an owner's, and rclone the last part of each path.
Column* Columns::OfKnownTool() {
  if (Find("repository") != nullptr) return Find("digest");
  const auto is_plain = [this](auto& one) {
    return one.holds_digests && LabelsDigest(one.name, layouts_.algorithm());
  };
  if (std::ranges::any_of(columns_, is_plain)) return nullptr;
  for (const auto& [name, beside] : {std::pair("key", "etag"), {"path", "isdir"}}) {
    Column* paths = Find(name);
    if (paths != nullptr && paths->holds_paths && Find(beside) != nullptr) return paths;
  }
  return nullptr;
}

StatusOr<Column*> Columns::Detect() {
  std::vector<Column*> holding;
  std::vector<Column*> paths;
  Column* named = nullptr;  // NOLINT(misc-const-correctness): it may join the others.
  for (Column& column : columns_) {
    if (column.holds_digests && !NamesOtherAlgorithm(column.name, layouts_.algorithm()))
      holding.push_back(&column);
    if (column.holds_paths || column.holds_urls) paths.push_back(&column);
    const bool is_better = named == nullptr || (NamesAlgorithm(column.name, layouts_.algorithm()) &&
                                                !NamesAlgorithm(named->name, layouts_.algorithm()));
    if (is_better && LabelsDigest(column.name, layouts_.algorithm())) named = &column;
  }
  // A column whose name says "digest" is a candidate even if the preview has no digest in it.
  // Either its values are base 64, which is recognised only under such a name, or reading them will
  // give an error that says what is wrong with them.
  const bool is_named_apart =
      holding.empty()
          ? paths.empty()
          : holding.size() == 1 && !LabelsDigest(holding[0]->name, layouts_.algorithm());
  if (named != nullptr && is_named_apart && layouts_.empty()) holding.push_back(named);
  if (holding.empty()) holding = paths;
  if (holding.empty()) {
    return InvalidArgument(layouts_.empty()
                               ? Cat("no column holds ", layouts_.algorithm().title(), " digests")
                               : "no column holds paths that match a --layout");
  }
  if (holding.size() == 1) return holding[0];
  return RefuseSeveral(holding);
}

Status Columns::RefuseSeveral(const std::vector<Column*>& holding) const {
  std::string list;
  for (const Column* column : std::span(holding).first(std::min<size_t>(holding.size(), 5))) {
    list += Cat(list.empty() ? "" : ", ",
                column->name.empty() ? Cat(column - columns_.data() + 1) : Quoted(column->name));
  }
  return InvalidArgument(holding.size() == 2 ? "two" : "several", " columns hold digests (", list,
                         "); choose one with --column");
}

Status Columns::Choose(const std::string& requested) {
  chosen_ = requested.empty() ? OfKnownTool() : Find(requested);
  if (size_t number = 0; chosen_ == nullptr && !requested.empty()) {
    if (!absl::SimpleAtoi(requested, &number) || number - 1 >= columns_.size()) {
      return InvalidArgument("there is no column ", Quoted(requested),
                             "; --column takes a name from the header, or a number from 1");
    }
    chosen_ = &columns_[number - 1];
  }
  is_certain_ = chosen_ != nullptr;
  AB_ASSIGN_OR_RETURN(chosen_, is_certain_ ? chosen_ : Detect());
  for (Column& column : columns_) column.role = RoleByLabel(column.name, layouts_.algorithm());
  const bool is_of_paths = chosen_->holds_paths && !chosen_->holds_digests && !chosen_->holds_urls;
  chosen_->role = is_of_paths || !layouts_.empty() ? CellRole::kStorePath : CellRole::kDigest;
  return OkStatus();
}

}  // namespace artifact_bloom
