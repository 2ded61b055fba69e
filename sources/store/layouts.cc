#include "sources/store/layouts.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"

namespace artifact_bloom {
namespace {

// The longest run of hex digits.
std::string_view HexRunIn(std::string_view name) {
  std::string_view longest;
  for (size_t start = 0; start < name.size(); ++start) {
    size_t end = start;
    while (end < name.size() && absl::ascii_isxdigit(name[end])) ++end;
    if (end - start > longest.size()) longest = name.substr(start, end - start);
    start = end;
  }
  return longest;
}

// Turns the folders before a file into placeholders, if they spell the start of its digest. That is
// the start of `hex` if this has the `whole` length, and otherwise the digits that it lacks.
bool MarkShards(std::span<std::string> folders, std::string_view hex, size_t whole) {
  constexpr size_t kMostShards = 3;
  for (size_t count = std::min(kMostShards, folders.size()); count > 0; --count) {
    const std::span shards = folders.last(count);
    const std::string digits = absl::StrJoin(shards, "");
    if (!IsHex(digits) || digits.size() > 8 ||
        (hex.size() == whole ? !hex.starts_with(digits) : hex.size() + digits.size() != whole)) {
      continue;
    }
    size_t from = 0;
    for (std::string& shard : shards) {
      const size_t to = from + shard.size();
      shard = Cat("{hex:", std::exchange(from, to), ":", to, "}");
    }
    return true;
  }
  return false;
}

// The names of a template for this path. Empty if the file is not named like a digest.
std::vector<std::string> TemplateFor(std::string_view path, size_t whole) {
  constexpr size_t kMostInFolders = 8;
  constexpr size_t kMostNames = 12;
  const std::string_view file = path.substr(path.rfind('/') + 1);
  const std::string_view hex = HexRunIn(file);
  if (hex.size() + kMostInFolders < whole || hex.size() > whole) return {};
  const auto literal = [](std::string_view text) {
    const bool is_plain = text.find_first_of("{}*'") == std::string_view::npos &&
                          Printable(text) == text && HexRunIn(text).size() < 6;
    return std::string(is_plain ? text : "*");
  };
  if (const size_t scheme = path.find("://"); scheme != std::string_view::npos)
    path.remove_prefix(scheme + 3);
  std::vector<std::string> names = absl::StrSplit(
      std::string(path.substr(0, path.size() - file.size())), '/', absl::SkipEmpty());
  if (names.size() > kMostNames) return {};
  std::erase_if(names, [](const std::string& name) { return name == "." || name == ".."; });
  for (std::string& name : names) name = literal(name);
  if (!MarkShards(names, hex, whole) && hex.size() < whole) return {};
  const size_t start = hex.data() - file.data();
  names.push_back(
      Cat(literal(file.substr(0, start)),
          hex.size() == whole ? "{hex}" : Cat("{hex:", whole - hex.size(), ":", whole, "}"),
          literal(file.substr(start + hex.size()))));
  return names;
}

}  // namespace

Status Layouts::Add(std::string_view text) {
  AB_ASSIGN_OR_RETURN(DigestTemplate layout, DigestTemplate::ParseLayout(text));
  templates_.push_back(std::move(layout));
  return OkStatus();
}

Status Layouts::SetAlgorithm(Algorithm algorithm) {
  for (const DigestTemplate& layout : templates_)
    AB_RETURN_IF_ERROR(WithContext(layout.CheckFits(algorithm), "--layout"));
  algorithm_ = algorithm;
  return OkStatus();
}

std::optional<Layouts::Match> Layouts::MatchWhole(std::string_view path) const {
  for (const DigestTemplate& layout : templates_) {
    if (auto match = layout.MatchPath(algorithm_, path)) return Match{*std::move(match), &layout};
  }
  return std::nullopt;
}

std::optional<Layouts::Match> Layouts::MatchEnd(std::string_view path) const {
  std::optional<Match> best;
  for (const DigestTemplate& layout : templates_) {
    size_t start = path.size();
    for (size_t slashes = layout.slash_count(); start > 0; --start) {
      if (path[start - 1] == '/' && slashes-- == 0) break;
    }
    auto match = layout.MatchPath(algorithm_, path.substr(start));
    if (match && (!best || start < best->root.size()))
      best = Match{*std::move(match), &layout, path.substr(0, start)};
  }
  return best;
}

void UnmatchedFiles::Note(std::string_view path, Algorithm algorithm) {
  constexpr size_t kMostGroups = 64;
  constexpr size_t kLongestShown = 1024;
  const std::vector<std::string> names =
      TemplateFor(path.substr(0, kLongestShown), algorithm.digits());
  if (names.empty()) return;
  ++count_;
  std::string shape;
  for (const std::string& name : names) shape += name.contains('{') ? name + "/" : "*/";
  if (groups_.size() == kMostGroups && !groups_.contains(shape)) return;
  Group& group = groups_[shape];
  if (group.count++ == 0) group = {1, std::string(path.substr(0, kLongestShown)), names};
  for (size_t i = 0; i < names.size(); ++i) {
    if (group.names[i] != names[i]) group.names[i] = "*";
  }
}

std::string UnmatchedFiles::Describe() const {
  if (count_ == 0) return "";
  const Group& largest = std::ranges::max_element(groups_, {}, [](const auto& entry) {
                           return entry.second.count;
                         })->second;
  const char* all = count_ == 1 ? "it" : "them";
  return Cat(WithCommas(count_),
             count_ == 1 ? " file is named like a digest and matches"
                         : " files are named like digests and match",
             " no layout, such as ", Printable(largest.example), "; --layout '",
             absl::StrJoin(largest.names, "/"), "' would take ",
             largest.count < count_ ? Cat(WithCommas(largest.count), " of them") : all);
}

}  // namespace artifact_bloom
