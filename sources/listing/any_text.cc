#include "sources/listing/formats.h"
#include "sources/listing/spelling.h"

namespace artifact_bloom {
namespace {

// How much text must be at hand before and after the start of a word, to judge it.
constexpr size_t kTextBefore = 48;
constexpr size_t kTextAfter = 80;

// As in blake3:HEX, SHA3-256=HEX, blake2b-256-HEX, blobs/blake3/HEX and "blake3": "HEX".
bool EndsWithOtherAlgorithm(std::string_view before, Algorithm wanted) {
  std::string_view name;
  return Has<R"((?<![a-z\d])((?:)", kFurtherNames, "|", kSha256Name,
             R"()(?:[-_/]?(?:2[bs]?|3|256|384|512)){0,2}))",
             R"((?:[-_/]|["']? ?(?:[:=]|%3a)\s*["']?)(?:0x)?$)">(before, name) &&
         !IsAlgorithm(name, wanted);
}

// Finds the hex digits of a digest that follow `kStart`, and end the word.
template <Literal kStart>
bool FindHexAfter(std::string_view word, Algorithm wanted, std::string_view& found) {
  return Has<"^", kStart, R"(([\da-f]{32,64})(?![a-z\d]))">(word, found) &&
         found.size() == wanted.digits();
}

// Takes the digest that the word at `start` spells, if it spells one.
void ScanWord(std::string_view text, size_t start, DigestExtractor& out) {
  const Algorithm wanted = out.algorithm();
  const std::string_view word = text.substr(start, kTextAfter);
  std::string_view found;
  if (Has<R"(^((?-i:sha256-)[a-z\d+/]{43}=?)(?![\w+/=-]))">(word, found)) {
    if (wanted != kSha256) return out.receiver().PassOver(kAnotherAlgorithm, 1);
    return out.Take(ReadDigest(found.ends_with('=') ? std::string(found) : Cat(found, "="), wanted),
                    found);
  }
  // An escape, such as \x, \n or %3A, runs into the digits that follow it.
  const char previous = start == 0 ? ' ' : text[start - 1];
  const bool is_hex = FindHexAfter<"(?:0x)?">(word, wanted, found) ||
                      (previous == '\\' && FindHexAfter<"[xnrt]">(word, wanted, found)) ||
                      (previous == '%' && FindHexAfter<R"([\da-f]{2})">(word, wanted, found));
  if (!is_hex) return;
  const size_t digits = found.data() - text.data();
  const size_t context = std::min(digits, kTextBefore);
  if (EndsWithOtherAlgorithm(text.substr(digits - context, context), wanted))
    return out.receiver().PassOver(kAnotherAlgorithm, 1);
  out.Take(wanted.Parse(found), found);
}

}  // namespace

// A line may have any length, so the text is read in pieces, and only their edges are kept.
void ScanAnyText(LineReader& in, DigestExtractor& out) {
  std::string text;
  size_t next = 0;
  for (bool is_at_end = false; !is_at_end && out.status().ok();) {
    const std::string_view piece = in.NextPiece();
    is_at_end = piece.empty();
    text += piece;
    const size_t unjudged = is_at_end || text.ends_with('\n') ? 0 : kTextAfter;
    for (; next + unjudged < text.size(); ++next) {
      if (absl::ascii_isalnum(text[next]) && (next == 0 || !absl::ascii_isalnum(text[next - 1])))
        ScanWord(text, next, out);
    }
    const size_t done = next - std::min(next, kTextBefore);
    text.erase(0, done);
    next -= done;
  }
}

}  // namespace artifact_bloom
