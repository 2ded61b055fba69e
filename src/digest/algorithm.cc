#include "src/digest/algorithm.h"

#include <algorithm>

namespace artifact_bloom {
namespace {

struct AlgorithmFacts {
  std::string_view name;
  std::string_view title;
  // It also shows how long a digest is.
  std::string_view hex_of_empty_blob;
};

// In the order of Algorithm::Id. digests.sql has the names and lengths too.
constexpr auto kAlgorithmFacts = std::to_array<AlgorithmFacts>({
    {"sha256", "SHA-256", "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"},
    {"sha512-256", "SHA-512/256",
     "c672b8d1ef56ed28ab87c3622c5114069bdd3ad7b8f9737498d0c01ecef0967a"},
    {"blake2b-256", "BLAKE2b-256",
     "0e5751c026e543b2e8ab2eb06099daa1d1e5df47778f7787faab45cdf12fe3a8"},
    {"blake3", "BLAKE3", "af1349b9f5f9a1a6a0404dea36dcc9499bcb25c9adc112b7cc9a93cae41f3262"},
    {"sha1", "SHA-1", "da39a3ee5e6b4b0d3255bfef95601890afd80709"},
    {"md5", "MD5", "d41d8cd98f00b204e9800998ecf8427e"},
});

const AlgorithmFacts& FactsOf(Algorithm::Id id) { return kAlgorithmFacts[std::to_underlying(id)]; }

// The end of a message, such as ", and looks like SHA-1", or nothing.
std::string GuessFromLength(size_t hex_digits) {
  constexpr auto kCommonest =
      std::to_array<std::pair<size_t, std::string_view>>({{32, "MD5"},
                                                          {40, "SHA-1"},
                                                          {56, "SHA-224"},
                                                          {64, "SHA-256"},
                                                          {96, "SHA-384"},
                                                          {128, "SHA-512"}});
  for (const auto& [digits, title] : kCommonest) {
    if (digits == hex_digits) return Cat(", and looks like ", title);
  }
  return "";
}

std::string WhyNotLabel(std::string_view label, Algorithm wanted) {
  return Cat("its algorithm is ", Quoted(label),
             IsIgnoringCase(label, "sha512") ? " (SHA-512)" : "", ", not ", wanted.name(), " (",
             wanted.title(), ")");
}

std::string WhyNotDigest(std::string_view hex, Algorithm wanted) {
  if (hex.empty()) return "it is empty";
  if (IsHex(hex)) {
    return Cat("it has ", hex.size(), " hex digits, not ", wanted.digits(),
               GuessFromLength(hex.size()), "; the algorithm is ", wanted.name());
  }
  constexpr size_t kLongestAlgorithmName = 12;
  if (const size_t colon = hex.find(':');
      colon <= kLongestAlgorithmName && IsHex(hex.substr(colon + 1))) {
    return WhyNotLabel(hex.substr(0, colon), wanted);
  }
  const auto* bad = std::ranges::find_if_not(hex, [](char c) { return absl::ascii_isxdigit(c); });
  return Cat(Quoted({bad, 1}), " is not a hex digit");
}

}  // namespace

StatusOr<Algorithm> Algorithm::Named(std::string_view name) {
  std::string names;
  for (const Algorithm algorithm : All()) {
    if (algorithm.name() == name) return algorithm;
    names += Cat(names.empty() ? "" : ", ", algorithm.name());
  }
  return InvalidArgument("there is no algorithm ", Quoted(name), "; choose one of ", names);
}

std::span<const Algorithm> Algorithm::All() {
  static constexpr auto kAll = [] {
    std::array<Algorithm, kAlgorithmFacts.size()> all;
    for (size_t i = 0; i < all.size(); ++i) all[i] = Algorithm(static_cast<Id>(i));
    return all;
  }();
  return kAll;
}

std::string_view Algorithm::name() const { return FactsOf(id_).name; }

std::string_view Algorithm::title() const { return FactsOf(id_).title; }

size_t Algorithm::size() const { return FactsOf(id_).hex_of_empty_blob.size() / 2; }

Digest Algorithm::OfEmptyBlob() const {
  return FromHex(FactsOf(id_).hex_of_empty_blob).value_or(Digest{});
}

std::optional<Digest> Algorithm::FromHex(std::string_view hex) const {
  if (hex.size() != digits()) return std::nullopt;
  if (size() == Digest::kSize) return DigestFromHex(hex);
  std::array<char, 2 * Digest::kSize> filled{};
  std::fill(std::ranges::copy(hex, filled.begin()).out, filled.end(), '0');
  return DigestFromHex({filled.data(), filled.size()});
}

StatusOr<Digest> Algorithm::Parse(std::string_view text) const {
  const size_t colon = name().size();
  const bool has_label =
      text.size() > colon && text[colon] == ':' && StartsWithIgnoringCase(text, name());
  const std::string_view hex = has_label ? text.substr(colon + 1) : text;
  if (const auto digest = FromHex(hex)) return *digest;
  return InvalidArgument("invalid digest ", Quoted(text), ": ", WhyNotDigest(hex, *this));
}

Digest Algorithm::FromBytes(std::string_view bytes) const {
  Digest digest{};
  std::memcpy(digest.bytes.data(), bytes.data(), size());
  return digest;
}

std::string Algorithm::Pack(std::span<const Digest> digests) const {
  if (size() == Digest::kSize) return std::string(AsPacked(digests));
  std::string packed;
  packed.reserve(digests.size() * size());
  for (const Digest& digest : digests) packed += Bytes(digest);
  return packed;
}

std::vector<Digest> Algorithm::Unpack(std::string_view packed) const {
  std::vector<Digest> digests(packed.size() / size());
  for (size_t i = 0; i < digests.size(); ++i) digests[i] = FromBytes(packed.substr(i * size()));
  return digests;
}

Status Algorithm::RefuseLabel(std::string_view label) const {
  return InvalidArgument("invalid digest: ", WhyNotLabel(label, *this));
}

Status Algorithm::RefuseSize(size_t bytes) const {
  // JSON clients decode a bytes field as base64, which turns four hex digits into three bytes.
  const bool was_hex = bytes == digits() || 4 * bytes == 3 * digits();
  return InvalidArgument("invalid digest: it has ", bytes, " bytes",
                         bytes > Digest::kSize && was_hex ? "" : GuessFromLength(2 * bytes),
                         ", and ", title(), " has ", size(),
                         was_hex ? "; to send hex, use the digest_text field" : "");
}

}  // namespace artifact_bloom
