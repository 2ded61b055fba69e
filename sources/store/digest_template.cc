#include "sources/store/digest_template.h"

#include <algorithm>
#include <bitset>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace artifact_bloom {

StatusOr<DigestTemplate> DigestTemplate::Parse(std::string_view text) {
  DigestTemplate parsed;
  for (size_t open = 0; (open = text.find('{')) != std::string_view::npos;) {
    const size_t close = text.find('}', open);
    const std::vector<std::string> words =
        absl::StrSplit(std::string(text.substr(open + 1, close - open - 1)), ':');
    Piece piece{std::string(text.substr(0, open)), 0, kToTheEnd};
    const auto read_bound = [&](size_t i, size_t& bound) {
      return i >= words.size() || words[i].empty() || absl::SimpleAtoi(words[i], &bound);
    };
    const bool is_digest = words.size() == 1 && words[0] == "digest";
    const bool is_hex = words[0] == "hex" && (words.size() == 1 || words.size() == 3);
    if (close == std::string_view::npos || (!is_digest && !is_hex) || !read_bound(1, piece.from) ||
        !read_bound(2, piece.to) || piece.from >= piece.to) {
      return InvalidArgument("a placeholder must be {hex}, {digest} or a slice such as {hex:0:2}");
    }
    piece.has_label = is_digest;
    parsed.pieces_.push_back(std::move(piece));
    text.remove_prefix(close + 1);
  }
  parsed.pieces_.push_back({std::string(text)});
  const auto fits = [&](Algorithm algorithm) { return parsed.CheckFits(algorithm).ok(); };
  if (std::ranges::none_of(Algorithm::All(), fits))
    return InvalidArgument("the placeholders must hold the whole digest, as {hex} does");
  return parsed;
}

StatusOr<DigestTemplate> DigestTemplate::ParseLayout(std::string_view text) {
  if (text.starts_with("./")) text.remove_prefix(2);
  for (const std::string& name : std::vector<std::string>(absl::StrSplit(std::string(text), '/'))) {
    if (name.empty() || name == "." || name == "..")
      return InvalidArgument("a layout is a path below the source, such as data/{hex:0:2}/{hex}");
    // More would make matching slow.
    if (name.contains("**") || std::ranges::count(name, '*') > 2)
      return InvalidArgument("a * stands for text within one name, which may have two at most");
  }
  AB_ASSIGN_OR_RETURN(DigestTemplate parsed, Parse(text));
  for (Piece& piece : std::exchange(parsed.pieces_, {})) {
    for (size_t star = 0; (star = piece.literal.find('*')) != std::string::npos;) {
      parsed.pieces_.push_back({.literal = piece.literal.substr(0, star), .is_wildcard = true});
      piece.literal.erase(0, star + 1);
    }
    parsed.pieces_.push_back(std::move(piece));
  }
  return parsed;
}

Status DigestTemplate::CheckFits(Algorithm algorithm) const {
  std::bitset<2 * Digest::kSize> used;
  bool is_within = true;
  for (const Piece& piece : pieces_) {
    is_within =
        is_within && piece.from < algorithm.digits() && piece.end(algorithm) <= algorithm.digits();
    for (size_t i = piece.from; is_within && i < piece.end(algorithm); ++i) used.set(i);
  }
  if (is_within && used.count() == algorithm.digits()) return OkStatus();
  return InvalidArgument("the placeholders must hold the ", algorithm.digits(), " hex digits of ",
                         algorithm.name(), ", as {hex} does");
}

bool DigestTemplate::has_wildcards() const {
  return std::ranges::any_of(pieces_, &Piece::is_wildcard);
}

size_t DigestTemplate::slash_count() const {
  size_t count = 0;
  for (const Piece& piece : pieces_) count += std::ranges::count(piece.literal, '/');
  return count;
}

std::optional<DigestTemplate::Match> DigestTemplate::MatchPath(Algorithm algorithm,
                                                               std::string_view path) const {
  constexpr size_t kLongestPath = 1024;
  Match match;
  if (path.size() > kLongestPath || !MatchFrom(algorithm, pieces_, path, {}, match))
    return std::nullopt;
  return match;
}

bool DigestTemplate::MatchFrom(Algorithm algorithm, std::span<const Piece> pieces,
                               std::string_view path, Digits digits, Match& match) {
  if (pieces.empty()) {
    match.digest = algorithm.FromHex({digits.data(), algorithm.digits()}).value_or(Digest{});
    return path.empty();
  }
  const Piece& piece = pieces.front();
  if (!path.starts_with(piece.literal)) return false;
  path.remove_prefix(piece.literal.size());
  if (piece.has_label) {
    const std::string label = Cat(algorithm.name(), ":");
    if (!path.starts_with(label)) return false;
    path.remove_prefix(label.size());
  }
  if (piece.is_wildcard) {
    for (size_t size = 0; size <= std::min(path.find('/'), path.size()); ++size) {
      if (!MatchFrom(algorithm, pieces.subspan(1), path.substr(size), digits, match)) continue;
      match.wildcards.emplace(match.wildcards.begin(), path.substr(0, size));
      return true;
    }
    return false;
  }
  for (size_t i = piece.from; i < piece.end(algorithm); ++i, path.remove_prefix(1)) {
    if (path.empty() || !absl::ascii_isxdigit(path.front())) return false;
    const char digit = absl::ascii_tolower(path.front());
    const char earlier = std::exchange(digits[i], digit);
    if (earlier != 0 && earlier != digit) return false;
  }
  return MatchFrom(algorithm, pieces.subspan(1), path, digits, match);
}

std::string DigestTemplate::Expand(Algorithm algorithm, const Digest& digest,
                                   std::span<const std::string> wildcards) const {
  const std::string hex = algorithm.Hex(digest);
  std::string text;
  for (const Piece& piece : pieces_) {
    text += Cat(piece.literal, piece.has_label ? Cat(algorithm.name(), ":") : "",
                hex.substr(piece.from, piece.end(algorithm) - piece.from));
    if (!piece.is_wildcard || wildcards.empty()) continue;
    text += wildcards.front();
    wildcards = wildcards.subspan(1);
  }
  return text;
}

}  // namespace artifact_bloom
