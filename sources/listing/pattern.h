#pragma once

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <array>
#include <memory>

#include "src/util/text.h"

namespace artifact_bloom {

// A string as a template's argument.
template <size_t kSize>
struct Literal {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays)
  constexpr Literal(const char (&text)[kSize]) : chars(std::to_array(text)) {}
  std::array<char, kSize> chars;
};

inline const pcre2_code* CompilePattern(const std::string& pattern) {
  int error = 0;
  size_t error_at = 0;
  pcre2_code* code = pcre2_compile(AsBytes(pattern).data(), pattern.size(),
                                   PCRE2_CASELESS | PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY, &error,
                                   &error_at, nullptr);
  if (code == nullptr) throw std::logic_error(Cat("invalid pattern: ", pattern));
  pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);
  return code;
}

// Finds the regular expression that the parts make up, in any case, and drops the text up to the
// end of the match. `groups` get its parentheses. It must not backtrack much: a line can have 1
// MiB.
template <Literal... kParts>
bool Consume(std::string_view& text, std::same_as<std::string_view> auto&... groups) {
  static const pcre2_code* const kCode = CompilePattern(Cat(kParts.chars.data()...));
  thread_local const std::shared_ptr<pcre2_match_data> kMatch(
      pcre2_match_data_create(1 + sizeof...(groups), nullptr), pcre2_match_data_free);
  if (pcre2_match(kCode, AsBytes(text).data(), text.size(), 0, 0, kMatch.get(), nullptr) < 0)
    return false;
  const size_t* ends = pcre2_get_ovector_pointer(kMatch.get());
  [[maybe_unused]] const std::string_view all = std::exchange(text, text.substr(ends[1]));
  ((ends += 2, groups = all.substr(std::min(ends[0], all.size()), ends[1] - ends[0])), ...);
  return true;
}

template <Literal... kParts>
bool Has(std::string_view text, auto&... groups) {
  return Consume<kParts...>(text, groups...);
}

}  // namespace artifact_bloom
