#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/digest/algorithm.h"

namespace artifact_bloom {

// Text with the placeholders {hex}, {hex:FROM:TO} and {digest}, which is {hex} after its label.
// FROM and TO count hex digits from 0, TO is not included, and either may be left out. It is the
// form of both
// --confirm-url and --layout. Immutable.
class DigestTemplate {
 public:
  // The digest that a path spells, and the text that each * stood for.
  struct Match {
    Digest digest;
    std::vector<std::string> wildcards;
  };

  // The template must fit some algorithm. Errors do not quote the text, which may hold a password.
  static StatusOr<DigestTemplate> Parse(std::string_view text);
  // For a path below a store's root, in which * stands for any text within one name.
  static StatusOr<DigestTemplate> ParseLayout(std::string_view text);

  // The placeholders must spell out all of a digest, or other content could confirm it.
  Status CheckFits(Algorithm algorithm) const;

  // These two require that it fits. `wildcards` has the text for each *.
  std::string Expand(Algorithm algorithm, const Digest& digest,
                     std::span<const std::string> wildcards = {}) const;
  // Unset unless the whole of `path` fits, and all placeholders agree on one digest.
  std::optional<Match> MatchPath(Algorithm algorithm, std::string_view path) const;

  // The text before the first placeholder.
  const std::string& prefix() const { return pieces_.front().literal; }
  bool has_wildcards() const;
  // How many slashes a matching path has.
  size_t slash_count() const;

 private:
  static constexpr size_t kToTheEnd = std::string::npos;
  // Fixed text, and then either a * or the hex digits from `from` to `to`, which may be none.
  struct Piece {
    std::string literal;
    size_t from = 0;
    size_t to = 0;
    bool is_wildcard = false;
    bool has_label = false;

    size_t end(Algorithm algorithm) const { return to == kToTheEnd ? algorithm.digits() : to; }
  };
  // The hex digits that a match has found so far. The others are zero bytes.
  using Digits = std::array<char, 2 * Digest::kSize>;

  static bool MatchFrom(Algorithm algorithm, std::span<const Piece> pieces, std::string_view path,
                        Digits digits, Match& match);

  std::vector<Piece> pieces_;
};

}  // namespace artifact_bloom
