#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "src/digest/digest.h"

namespace artifact_bloom {

// Text with the placeholders {hex}, {hex:FROM:TO} and {digest}, which is sha256:{hex}. FROM and TO
// count hex digits from 0, TO is not included, and either may be left out.
class UrlTemplate {
 public:
  // The placeholders must spell out all of the digest, or other content could confirm it. Errors
  // do not quote the text, which may hold a password.
  static StatusOr<UrlTemplate> Parse(std::string_view text);

  std::string Expand(const Digest& digest) const;

 private:
  struct Piece {
    std::string literal;
    size_t from = 0;
    size_t to = 0;
  };

  std::vector<Piece> pieces_;
};

}  // namespace artifact_bloom
