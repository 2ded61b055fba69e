#pragma once

#include <array>
#include <bit>
#include <compare>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "src/util/status.h"

struct evp_md_ctx_st;

namespace artifact_bloom {

// A digest of a catalog's hash function, filled up to 32 bytes as Algorithm describes. The type has
// no alignment, so packed bytes can be viewed as digests.
struct Digest {
  static constexpr size_t kSize = 32;
  std::array<uint8_t, kSize> bytes;

  // By words, since GCC makes a call of memcmp, which takes a tenth of the time of a search.
  friend bool operator==(const Digest& a, const Digest& b) {
    const auto x = std::bit_cast<std::array<uint64_t, 4>>(a.bytes);
    const auto y = std::bit_cast<std::array<uint64_t, 4>>(b.bytes);
    return ((x[0] ^ y[0]) | (x[1] ^ y[1]) | (x[2] ^ y[2]) | (x[3] ^ y[3])) == 0;
  }
  friend std::strong_ordering operator<=>(const Digest& a, const Digest& b) {
    if (a.Prefix() != b.Prefix()) return a.Prefix() <=> b.Prefix();
    return std::memcmp(a.bytes.data(), b.bytes.data(), kSize) <=> 0;
  }
  template <typename H>
  friend H AbslHashValue(H state, const Digest& digest) {
    return H::combine_contiguous(std::move(state), digest.bytes.data(), kSize);
  }

  // The first eight bytes as a big-endian number. It decides nearly every comparison.
  uint64_t Prefix() const { return Word(0); }
  // Eight bytes as a big-endian number. `index` is from 0 to 3.
  uint64_t Word(size_t index) const {
    uint64_t word = 0;
    std::memcpy(&word, &bytes[index * sizeof word], sizeof word);
    return std::byteswap(word);
  }
  // The same as `<=`, for a binary search, where a branch on the result is mispredicted half the
  // time. Its one branch is on the first 16 bytes being equal.
  bool IsNotAbove(const Digest& other) const {
    const auto half = [](const Digest& digest, size_t first) {
      return (static_cast<__uint128_t>(digest.Word(first)) << 64) | digest.Word(first + 1);
    };
    const size_t first = half(*this, 0) == half(other, 0) ? 2 : 0;
    return half(*this, first) <= half(other, first);
  }
  // For SHA-256. Algorithm spells the digests of any catalog.
  std::string Hex() const { return ToHex(bytes); }
  std::string Text() const { return "sha256:" + Hex(); }
};
static_assert(sizeof(Digest) == Digest::kSize && alignof(Digest) == 1);

// Exactly 64 hex digits, in either case.
std::optional<Digest> DigestFromHex(std::string_view hex);

// Sorts in place, several times faster than std::sort when there are many.
void SortDigests(std::span<Digest> digests);
void SortUnique(std::vector<Digest>& digests);
// A digest that is in both, if there is one.
std::optional<Digest> FindCommon(std::span<const Digest> some, std::span<const Digest> others);

// Ignores a tail shorter than a digest.
inline std::span<const Digest> AsDigests(std::string_view packed) {
  return {reinterpret_cast<const Digest*>(packed.data()), packed.size() / Digest::kSize};
}
inline std::string_view AsPacked(std::span<const Digest> digests) {
  return {reinterpret_cast<const char*>(digests.data()), digests.size_bytes()};
}

class Sha256 {
 public:
  Sha256();
  void Update(std::string_view bytes);
  Digest Finish();

  static Digest Of(std::string_view bytes);

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

}  // namespace artifact_bloom
