#include "loader/listing/spelling.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"

namespace artifact_bloom {
namespace {

std::optional<Digest> FromBase64(std::string_view text) {
  std::string bytes;
  if (text.size() > 44 || !absl::Base64Unescape(std::string(text), &bytes) ||
      bytes.size() != Digest::kSize) {
    return std::nullopt;
  }
  return AsDigests(bytes).front();
}

// Five bits a character, the last character holding the lowest bits of the first byte.
std::optional<Digest> FromNixBase32(std::string_view text) {
  constexpr std::string_view kAlphabet = "0123456789abcdfghijklmnpqrsvwxyz";
  // Hex of this length is far more likely a digest that was cut short.
  if (text.size() != 52 || IsHex(text)) return std::nullopt;
  Digest digest{};
  for (size_t i = 0; i < text.size(); ++i) {
    const size_t value = kAlphabet.find(absl::ascii_tolower(text[text.size() - 1 - i]));
    if (value == std::string_view::npos) return std::nullopt;
    for (size_t bit = 5 * i; bit < 5 * (i + 1); ++bit) {
      if (((value >> (bit - (5 * i))) & 1) == 0) continue;
      if (bit >= 8 * Digest::kSize) return std::nullopt;
      digest.bytes[bit / 8] |= 1 << (bit % 8);
    }
  }
  return digest;
}

std::optional<std::string> WithoutPairSeparators(std::string_view text) {
  if (text.size() < 8 || !std::string_view(":- ").contains(text[2])) return std::nullopt;
  std::string hex;
  for (size_t i = 0; i < text.size(); ++i) {
    if (i % 3 != 2) hex += text[i];
    if (i % 3 == 2 && text[i] != text[2]) return std::nullopt;
  }
  return hex;
}

bool ContainsAny(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return text.contains(word); });
}

}  // namespace

std::string_view Clean(std::string_view text) {
  for (size_t before = 0; before != text.size();) {
    text = Trim(text);
    before = text.size();
    if (text.empty() || (absl::ascii_isgraph(text.front()) && absl::ascii_isgraph(text.back())))
      break;
    for (const std::string_view mark : {"\xef\xbb\xbf", "\xc2\xa0", "\xe2\x80\x8b", "\x1a"}) {
      if (text.starts_with(mark)) text.remove_prefix(mark.size());
      if (text.ends_with(mark)) text.remove_suffix(mark.size());
    }
  }
  return text;
}

std::string_view TakeWord(std::string_view& text) {
  text = Trim(text);
  const std::string_view word(
      text.begin(), std::ranges::find_if(text, [](char c) { return c == ' ' || c == '\t'; }));
  text = Trim(text.substr(word.size()));
  return word;
}

StatusOr<Digest> ParseSpelledDigest(std::string_view text) {
  if (const auto digest = DigestFromHex(text)) return *digest;
  if (const size_t at = text.rfind('@'); at != std::string_view::npos &&
                                         StartsWithIgnoringCase(text.substr(at), "@sha") &&
                                         !text.contains(' ')) {
    return ParseDigestText(text.substr(at + 1));
  }
  for (const std::string_view prefix : {"\\\\x", "\\x", "0x"}) {
    if (StartsWithIgnoringCase(text, prefix)) return ParseDigestText(text.substr(prefix.size()));
  }
  if (StartsWithIgnoringCase(text, "sha256") && text.size() > 7 &&
      std::string_view(":-=").contains(text[6])) {
    const std::string_view value = text.substr(7);
    if (const auto digest = text[6] == '-' ? FromBase64(value) : FromNixBase32(value))
      return *digest;
    return ParseDigestText(WithoutPairSeparators(value).value_or(std::string(value)));
  }
  if (const size_t dash = text.find('-'); dash <= 8 && NamesOtherAlgorithm(text.substr(0, dash))) {
    return ParseLabelledDigest(text.substr(0, dash), "");
  }
  return ParseDigestText(WithoutPairSeparators(text).value_or(std::string(text)));
}

StatusOr<Digest> ParseLabelledDigest(std::string_view algorithm, std::string_view value) {
  if (const std::string name = PlainName(algorithm); name != "sha256" && name != "sha2256") {
    return InvalidArgument("invalid digest: its algorithm is ", Quoted(algorithm), ", not SHA-256");
  }
  if (const auto digest = value.ends_with('=') ? FromBase64(value) : std::nullopt) return *digest;
  return ParseSpelledDigest(value);
}

bool LooksLikeDigest(std::string_view text) {
  size_t run = 0;
  size_t pairs = 0;
  for (const char c : text) {
    if (absl::ascii_isxdigit(c)) {
      if (++run == 20) return true;
    } else {
      pairs = run == 2 && std::string_view(":- ").contains(c) ? pairs + 1 : 0;
      run = 0;
    }
    if (pairs == 12) return true;
  }
  const std::string_view word = TakeWord(text);
  const bool has_letter = std::ranges::any_of(word, [](char c) { return absl::ascii_isalpha(c); });
  const size_t mark = word.find_first_of(":-");
  return (IsHex(word) && word.size() >= 7 && has_letter) ||
         (StartsWithIgnoringCase(word, "sha") && mark <= 7 && mark >= 4 &&
          word.size() > mark + (word[mark] == ':' ? 1 : 25));
}

bool IsNullMarker(std::string_view text) {
  if (text.size() > 6) return false;
  const std::string lower = ToLower(text);
  return lower == "\\n" || lower == "null" || lower == "<none>" || lower == "(null)";
}

bool IsDecoration(std::string_view line) {
  if (line.find_first_not_of("-+=|: \t,;\"") == std::string_view::npos || line == "\\.")
    return true;
  const std::string lower = line.size() < 30 ? ToLower(line) : "";
  return lower.starts_with('(') && (lower.ends_with(" rows)") || lower.ends_with(" row)"));
}

std::string PlainName(std::string_view heading) {
  std::string name = ToLower(heading);
  std::erase_if(name, [](char c) { return !absl::ascii_isalnum(c); });
  return name;
}

bool NamesDigest(std::string_view heading) {
  const std::string name = PlainName(heading);
  return !NamesOtherAlgorithm(heading) && !ContainsAny(name, {"alg", "type"}) &&
         (name == "oid" ||
          ContainsAny(name, {"sha256", "sha2256", "digest", "hash", "checksum", "cksum"}));
}

bool NamesOtherAlgorithm(std::string_view heading) {
  return ContainsAny(PlainName(heading), {"md5", "sha1", "sha3", "sha224", "sha512", "blake",
                                          "keccak", "b2sum", "b3sum", "sm3", "ripemd"});
}

}  // namespace artifact_bloom
