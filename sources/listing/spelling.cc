#include "sources/listing/spelling.h"

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "sources/store/store_path.h"

namespace artifact_bloom {
namespace {

std::optional<Digest> FromBase64(std::string_view text, Algorithm wanted) {
  std::string bytes;
  const bool is_base64 = text.size() <= 44 && absl::Base64Unescape(std::string(text), &bytes);
  if (!is_base64 || bytes.size() != wanted.size()) return std::nullopt;
  return wanted.FromBytes(bytes);
}

// Five bits a character, the last character holding the lowest bits of the first byte.
std::optional<Digest> FromNixBase32(std::string_view text, Algorithm wanted) {
  constexpr std::string_view kAlphabet = "0123456789abcdfghijklmnpqrsvwxyz";
  // Hex of this length is far more likely a digest that was cut short.
  if (wanted != kSha256 || text.size() != 52 || IsHex(text) ||
      !Has<"^[01][0-9a-df-np-sv-z]*$">(text))
    return {};
  Digest digest{};
  for (size_t bit = 0; bit < 8 * Digest::kSize; ++bit) {
    const size_t value = kAlphabet.find(absl::ascii_tolower(text[text.size() - 1 - (bit / 5)]));
    digest.bytes[bit / 8] |= ((value >> (bit % 5)) & 1) << (bit % 8);
  }
  return digest;
}

StatusOr<Digest> FromHexOrPairs(std::string_view text, Algorithm wanted) {
  std::string hex(text);
  if (Has<R"(^..([-: ])(?:..\1)++..$)">(text)) std::erase(hex, text[2]);
  return wanted.Parse(hex);
}

// The first run of at least `size` characters that are `is_part`. It leaps over most other text.
std::string_view FindRun(std::string_view text, size_t size, const auto& is_part) {
  for (size_t start = 0; start + size <= text.size();) {
    size_t next = start + size;
    while (next > start && is_part(text[next - 1])) --next;
    if (next == start)
      return {&text[start], std::find_if_not(text.begin() + start + size, text.end(), is_part)};
    start = next;
  }
  return {};
}

// The spellings that are not one word: twelve or more pairs of hex digits, and base 64.
size_t CountPunctuated(std::string_view text) {
  constexpr Literal kPairs = R"((?:[\da-f]{2}[-: ]){12}(?:[\da-f]{2}[-: ])*+)";
  constexpr Literal kBase64 = R"((?<![+/])[\da-z+/]{43,}+=)";
  // This quick test comes first, since a regular expression takes far longer to rule them out.
  const auto is_of_pairs = [](char c) {
    return absl::ascii_isxdigit(c) || c == '-' || c == ':' || c == ' ';
  };
  const auto is_of_base64 = [](char c) { return absl::ascii_isalnum(c) || c == '+' || c == '/'; };
  const bool may_have_base64 = text.contains('=') && !FindRun(text, 43, is_of_base64).empty();
  if (!may_have_base64 && FindRun(text, 36, is_of_pairs).empty()) return 0;
  size_t count = 0;
  while (Consume<R"((?<![\da-z])(?:)", kPairs, "|", kBase64, ")">(text)) ++count;
  return count;
}

}  // namespace

std::string_view Clean(std::string_view text) {
  text = Trim(text);
  if (text.empty() || (absl::ascii_isgraph(text.front()) && absl::ascii_isgraph(text.back())))
    return text;
  for (size_t before = 0; std::exchange(before, text.size()) != text.size(); text = Trim(text)) {
    for (const std::string_view mark : {"\xef\xbb\xbf", "\xc2\xa0", "\xe2\x80\x8b", "\x1a"}) {
      if (text.starts_with(mark)) text.remove_prefix(mark.size());
      if (text.ends_with(mark)) text.remove_suffix(mark.size());
    }
  }
  return text;
}

std::string_view TakeWord(std::string_view& text) {
  text = Trim(text);
  // `find` is far quicker than `find_first_of`, but must not run to the end of a long line.
  const std::string_view near = text.substr(0, 256);
  const size_t skipped = std::min({near.find(' '), near.find('\t'), near.size()});
  const std::string_view word = text.substr(0, text.find_first_of(" \t", skipped));
  text = Trim(text.substr(word.size()));
  return word;
}

StatusOr<Digest> ReadDigest(std::string_view text, Algorithm wanted, std::string_view label) {
  constexpr Literal kEscapedHex = R"(^(\\\\?|0)x)";
  constexpr Literal kInAddress = R"(^(?!sha\d+-)(?=[^ ]*+$).*[@/#&?](sha.{0,5}[:=][^&?]*))";
  // The commonest spellings come first.
  if (const auto digest = wanted.FromHex(text)) return *digest;
  const std::string_view name = wanted.name();
  const size_t tail = text.size() - std::min(text.size(), name.size() + 1 + wanted.digits());
  const bool ends_reference = tail == 0 || (text[tail - 1] == '@' && !text.contains(' '));
  if (ends_reference && text.substr(tail).starts_with(name)) {
    if (auto digest = wanted.Parse(text.substr(tail)); digest.ok()) return digest;
  }
  if (Consume<kEscapedHex>(text)) return wanted.Parse(text);
  if (const auto digest = text.ends_with('=') ? FromBase64(text, wanted) : std::nullopt) {
    if (NamesAlgorithm(label, wanted)) return *digest;
    return InvalidArgument(Quoted(text), " is base 64, and nothing says that it is ",
                           wanted.title());
  }
  Has<kInAddress>(text, text);
  if (std::string_view mark;
      StartsWithIgnoringCase(text, name) && Has<"^([-:=]).">(text.substr(name.size()), mark)) {
    text.remove_prefix(name.size() + 1);
    const auto digest = mark == "-" ? FromBase64(text, wanted) : FromNixBase32(text, wanted);
    return digest ? *digest : FromHexOrPairs(text, wanted);
  }
  if (StorePath path = StorePath::Parse(text, wanted); path.is_content())
    return std::move(path.digest);
  const std::string_view tag = text.substr(0, text.find('-'));
  // Before a colon, a dash is part of a name such as sha512-256.
  const bool is_tag = tag != text && !text.contains(':') && IsOtherAlgorithm(tag, wanted);
  return is_tag ? WrongAlgorithm(tag, wanted) : FromHexOrPairs(text, wanted);
}

std::optional<Digest> FindDigest(std::string_view text, Algorithm wanted) {
  // The shortest spelling is SRI without its padding.
  if (text.size() < wanted.name().size() + 1 + (((4 * wanted.size()) + 2) / 3)) return std::nullopt;
  const StatusOr<Digest> digest = ReadDigest(text, wanted);
  return digest.ok() ? std::optional(*digest) : std::nullopt;
}

bool SpellsOtherAlgorithm(std::string_view text, Algorithm wanted) {
  // The lengths of MD5, SHA-1, SHA-224, SHA-256, SHA-384 and SHA-512.
  return (IsHex(text) && text.size() != wanted.digits() &&
          Has<"^(.{32}|.{40}|.{56}|.{64}|.{96}|.{128})$">(text)) ||
         IsOtherAlgorithm(text.substr(0, text.find_first_of(":-")), wanted);
}

Status WrongAlgorithm(std::string_view name, Algorithm wanted) {
  return InvalidArgument("invalid digest: its algorithm is ", Quoted(name), ", not ",
                         wanted.title());
}

size_t CountDigestLike(std::string_view text) {
  constexpr size_t kFewestHexDigits = 20;
  constexpr size_t kLongestOrdinaryWord = 39;
  const auto is_of_word = [](char c) { return absl::ascii_isalnum(c); };
  if (text.size() < kFewestHexDigits) return 0;
  size_t count = 0;
  for (std::string_view word, rest = text;
       !(word = FindRun(rest, kFewestHexDigits, is_of_word)).empty();) {
    rest = {word.end(), text.end()};
    if (word.size() > kLongestOrdinaryWord ||
        !FindRun(word, kFewestHexDigits, absl::ascii_isxdigit).empty())
      count += 1 + CountPunctuated({std::exchange(text, rest).begin(), word.begin()});
  }
  return count + CountPunctuated(text);
}

bool LooksLikeDigest(std::string_view text) {
  // A short id; a value after "sha1:" or "sha256-", unlike a heading's "-sum"; any base 64.
  return CountDigestLike(text) > 0 ||
         Has<R"(^((?!\d+$)[\da-f]{7,}|sha[^:-]{1,4}(:.+|-.{25,})|[\w+/-]{43}=?)$)">(TakeWord(text));
}

bool IsNullMarker(std::string_view text) {
  return IsIgnoringCase(text, "\\n") || IsIgnoringCase(text, "null") ||
         IsIgnoringCase(text, "<none>") || IsIgnoringCase(text, "(null)");
}

bool IsDecoration(std::string_view line) {
  // ASCII or box-drawing characters, the end of a COPY, or Markdown's fence.
  constexpr Literal kBorder = R"(^(([-+=|: \t,;"]|\xe2[\x94\x95].)*+|\\\.|```.*)$)";
  // "(3 rows)", and "Time: 0.5 ms" or "Time: 1200.5 ms (00:01.201)".
  constexpr Literal kFooter = R"(^(\(\d.+\)|[^:]*+:[^(]* (ms|мс)( \(.*)?)$)";
  constexpr size_t kLongestFooter = 48;
  const bool is_border = line.empty() || (!absl::ascii_isalnum(line[0]) && Has<kBorder>(line));
  return (is_border || (line.size() <= kLongestFooter && Has<kFooter>(line))) &&
         CountDigestLike(line) == 0;
}

}  // namespace artifact_bloom
