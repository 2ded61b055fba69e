#include "loader/store/url_template.h"

#include <bitset>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace artifact_bloom {

StatusOr<UrlTemplate> UrlTemplate::Parse(std::string_view text) {
  constexpr size_t kDigits = 2 * Digest::kSize;
  UrlTemplate parsed;
  std::bitset<kDigits> used;
  for (size_t open = 0; (open = text.find('{')) != std::string_view::npos;) {
    const size_t close = text.find('}', open);
    const std::vector<std::string> words =
        absl::StrSplit(std::string(text.substr(open + 1, close - open - 1)), ':');
    Piece piece{std::string(text.substr(0, open)), 0, kDigits};
    const auto read_bound = [&](size_t i, size_t& bound) {
      return i >= words.size() || words[i].empty() || absl::SimpleAtoi(words[i], &bound);
    };
    const bool is_digest = words.size() == 1 && words[0] == "digest";
    const bool is_hex = words[0] == "hex" && (words.size() == 1 || words.size() == 3);
    if (close == std::string_view::npos || (!is_digest && !is_hex) || !read_bound(1, piece.from) ||
        !read_bound(2, piece.to) || piece.from >= piece.to || piece.to > kDigits) {
      return InvalidArgument("a placeholder must be {hex}, {digest} or a slice such as {hex:0:2}");
    }
    if (is_digest) piece.literal += "sha256:";
    for (size_t i = piece.from; i < piece.to; ++i) used.set(i);
    parsed.pieces_.push_back(std::move(piece));
    text.remove_prefix(close + 1);
  }
  parsed.pieces_.push_back({std::string(text)});
  if (!used.all())
    return InvalidArgument("the placeholders must hold the whole digest, as {hex} does");
  return parsed;
}

std::string UrlTemplate::Expand(const Digest& digest) const {
  const std::string hex = digest.Hex();
  std::string text;
  for (const Piece& piece : pieces_)
    text += piece.literal + hex.substr(piece.from, piece.to - piece.from);
  return text;
}

}  // namespace artifact_bloom
