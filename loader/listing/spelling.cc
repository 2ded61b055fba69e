#include "loader/listing/spelling.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "loader/store/store_path.h"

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

bool ContainsAny(std::string_view text, std::span<const std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view word) { return text.contains(word); });
}
bool ContainsAny(std::string_view text, std::initializer_list<std::string_view> words) {
  return ContainsAny(text, std::span(words));
}

constexpr auto kOtherAlgorithms =
    std::to_array<std::string_view>({"md5", "sha1", "sha3", "sha224", "sha512", "blake", "keccak",
                                     "b2sum", "b3sum", "sm3", "ripemd"});

// The part of an image reference or a URL that names its algorithm and digest, or the whole text.
std::string_view WithoutAddress(std::string_view text) {
  if (text.contains(' ')) return text;
  for (size_t at = text.size();
       at > 0 && (at = text.find_last_of("@/#&?", at - 1)) < text.size();) {
    const std::string_view rest = text.substr(at + 1);
    if (StartsWithIgnoringCase(rest, "sha") && rest.find_first_of(":=") <= 8) {
      return rest.substr(0, rest.find_first_of("&?"));
    }
  }
  return text;
}

// From "sha1" to "sha2256", and then a value. After a dash it must be long, unlike a heading's
// "-sum".
bool HasShaPrefix(std::string_view word) {
  constexpr size_t kShortestAfterDash = 25;
  const size_t mark = word.substr(0, sizeof "sha2256").find_first_of(":-");
  if (!StartsWithIgnoringCase(word, "sha") || mark == std::string_view::npos ||
      mark == std::strlen("sha"))
    return false;
  return word.substr(mark + 1).size() >= (word[mark] == ':' ? 1 : kShortestAfterDash);
}

StatusOr<Digest> ReadUnlabelled(std::string_view text) {
  for (const std::string_view prefix : {"\\\\x", "\\x", "0x"}) {
    if (StartsWithIgnoringCase(text, prefix)) return ParseDigestText(text.substr(prefix.size()));
  }
  if (!StartsWithIgnoringCase(text, "sha256-")) text = WithoutAddress(text);
  if (StartsWithIgnoringCase(text, "sha256") && text.size() > 7 &&
      std::string_view(":-=").contains(text[6])) {
    const std::string_view value = text.substr(7);
    if (const auto digest = text[6] == '-' ? FromBase64(value) : FromNixBase32(value))
      return *digest;
    return ParseDigestText(WithoutPairSeparators(value).value_or(std::string(value)));
  }
  if (text.contains('/') || text.contains('\\') || text.contains('%')) {
    if (StorePath path = StorePath::Parse(text); path.is_content()) return std::move(path.digest);
  }
  if (const size_t dash = text.find('-'); dash <= 8 && IsOtherAlgorithm(text.substr(0, dash))) {
    return WrongAlgorithm(text.substr(0, dash));
  }
  if (text.ends_with('=') && FromBase64(text)) {
    return InvalidArgument(Quoted(text), " is base 64, and nothing says that it is SHA-256");
  }
  return ParseDigestText(WithoutPairSeparators(text).value_or(std::string(text)));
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
  // Piece by piece, since memchr is fast, but a long line may have no space at all.
  constexpr size_t kPiece = 128;
  size_t size = 0;
  for (size_t more = kPiece; more == kPiece; size += more) {
    const std::string_view piece = text.substr(size, kPiece);
    more = std::min({piece.find(' '), piece.find('\t'), piece.size()});
  }
  const std::string_view word = text.substr(0, size);
  text = Trim(text.substr(word.size()));
  return word;
}

StatusOr<Digest> ReadDigest(std::string_view text, std::string_view label) {
  if (const auto digest = DigestFromHex(text)) return *digest;
  const bool may_be_base64 = text.ends_with('=') && NamesSha256(label);
  if (const auto digest = may_be_base64 ? FromBase64(text) : std::nullopt) return *digest;
  return ReadUnlabelled(text);
}

std::optional<Digest> FindDigest(std::string_view text) {
  constexpr size_t kShortestSpelling = 50;  // SRI without its padding.
  if (text.size() < kShortestSpelling) return std::nullopt;
  const StatusOr<Digest> digest = ReadDigest(text);
  return digest.ok() ? std::optional(*digest) : std::nullopt;
}

bool SpellsOtherAlgorithm(std::string_view text) {
  // MD5, SHA-1, SHA-224, SHA-384 and SHA-512.
  constexpr std::array<size_t, 5> kHexDigits = {32, 40, 56, 96, 128};
  return IsOtherAlgorithm(text.substr(0, text.find_first_of(":-"))) ||
         (IsHex(text) && std::ranges::count(kHexDigits, text.size()) > 0);
}

Status WrongAlgorithm(std::string_view name) {
  return InvalidArgument("invalid digest: its algorithm is ", Quoted(name), ", not SHA-256");
}

size_t CountDigestLike(std::string_view text) {
  constexpr size_t kHexRun = 20;
  constexpr size_t kHexPairs = 12;
  constexpr size_t kBase32Run = 40;
  constexpr size_t kBase64Run = 43;
  if (text.size() < kHexRun) return 0;
  size_t count = 0;
  // The lengths of the runs that end here: of hex, of letters and digits, of base 64, and of pairs.
  size_t hex = 0;
  size_t word = 0;
  size_t base64 = 0;
  size_t pairs = 0;
  bool is_counted = false;
  for (const char c : text) {
    if (absl::ascii_isalnum(c)) {
      hex = absl::ascii_isxdigit(c) ? hex + 1 : 0;
      ++base64;
      if ((++word == kBase32Run || hex == kHexRun) && !std::exchange(is_counted, true)) ++count;
      continue;
    }
    pairs = word == 2 && hex == 2 && (c == ':' || c == '-' || c == ' ') ? pairs + 1 : 0;
    if (pairs == kHexPairs || (c == '=' && base64 >= kBase64Run && !is_counted)) ++count;
    base64 = !is_counted && (c == '+' || c == '/') ? base64 + 1 : 0;
    hex = word = 0;
    is_counted = false;
  }
  return count;
}

bool LooksLikeDigest(std::string_view text) {
  if (CountDigestLike(text) > 0) return true;
  const std::string_view word = TakeWord(text);
  const bool has_letter = std::ranges::any_of(word, [](char c) { return absl::ascii_isalpha(c); });
  constexpr size_t kShortestId = 7;
  // Base 64 of any dialect.
  return (IsHex(word) && word.size() >= kShortestId && has_letter) || HasShaPrefix(word) ||
         FromBase64(absl::StrReplaceAll(std::string(word), {{"-", "+"}, {"_", "/"}}));
}

bool IsNullMarker(std::string_view text) {
  if (text.size() > 6) return false;
  const std::string lower = ToLower(text);
  return lower == "\\n" || lower == "null" || lower == "<none>" || lower == "(null)";
}

std::string WithAsciiBorders(std::string_view line) {
  std::string ascii(line);
  if (!line.contains('\xe2')) return ascii;
  ascii = absl::StrReplaceAll(ascii, {{"│", "|"}, {"║", "|"}});
  // The rest of U+2500 to U+257F.
  for (size_t at = 0; (at = ascii.find('\xe2', at)) < ascii.size(); ++at) {
    if (ascii[at + 1] == '\x94' || ascii[at + 1] == '\x95') ascii.replace(at, 3, "-");
  }
  return ascii;
}

bool IsDecoration(std::string_view line) {
  constexpr std::string_view kBorder = "-+=|: \t,;\"";
  if (line.find_first_not_of(kBorder) == std::string_view::npos || line == "\\.") return true;
  if (line.starts_with("```")) return CountDigestLike(line) == 0;
  if (line.starts_with('\xe2')) {
    return WithAsciiBorders(line).find_first_not_of(kBorder) == std::string::npos;
  }
  // "(3 rows)", and "Time: 0.5 ms" or "Time: 1200.5 ms (00:01.201)".
  constexpr size_t kLongestFooter = 48;
  if (line.size() > kLongestFooter || line.size() < 4 || CountDigestLike(line) > 0) return false;
  const std::string lower = ToLower(line.substr(0, line.find(" (")));
  return (line.starts_with('(') && absl::ascii_isdigit(line[1]) && line.ends_with(')')) ||
         (lower.contains(':') && (lower.ends_with(" ms") || lower.ends_with(" мс")));
}

std::string PlainName(std::string_view heading) {
  std::string name = ToLower(heading);
  std::erase_if(name, [](char c) { return !absl::ascii_isalnum(c); });
  return name;
}

bool IsSha256(std::string_view text) {
  const std::string name = PlainName(text);
  return name == "sha256" || name == "sha2256";
}

bool IsOtherAlgorithm(std::string_view text) {
  constexpr size_t kLongestName = 12;
  if (text.size() < 3 || text.size() > kLongestName || !absl::ascii_isalpha(text[0])) return false;
  const std::string name = PlainName(text);
  // With a variant and a size, as in blake2b-256.
  return std::ranges::any_of(kOtherAlgorithms, [&](std::string_view start) {
    return name.starts_with(start) &&
           name.find_first_not_of("0123456789bs", start.size()) == std::string::npos;
  });
}

bool NamesDigest(std::string_view heading) {
  const std::string name = PlainName(heading);
  return !ContainsAny(name, kOtherAlgorithms) && !ContainsAny(name, {"alg", "type"}) &&
         !LabelsAlgorithm(heading) &&
         (name == "oid" ||
          ContainsAny(name, {"sha256", "sha2256", "digest", "hash", "checksum", "cksum"}));
}

bool NamesSha256(std::string_view heading) {
  return ContainsAny(PlainName(heading), {"sha256", "sha2256"});
}

bool NamesOtherAlgorithm(std::string_view heading) {
  return ContainsAny(PlainName(heading), kOtherAlgorithms);
}

bool LabelsAlgorithm(std::string_view heading) {
  const std::string name = PlainName(heading);
  return name == "algorithm" || name == "algo" || name == "alg" ||
         (ContainsAny(name, {"digest", "hash", "checksum"}) &&
          ContainsAny(name, {"alg", "type", "func", "method", "kind"}));
}

bool LabelsName(std::string_view heading) {
  return ContainsAny(PlainName(heading),
                     {"name", "file", "path", "package", "key", "title", "repo"});
}

}  // namespace artifact_bloom
