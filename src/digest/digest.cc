#include "src/digest/digest.h"

#include <openssl/evp.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>

#include "absl/container/flat_hash_set.h"

namespace artifact_bloom {
namespace {

void MustSucceed(int openssl_result) {
  if (openssl_result != 1) std::abort();
}

// An in-place radix sort from the most significant byte. The digests agree before byte `depth`.
void SortFromByte(std::span<Digest> digests, size_t depth) {  // NOLINT(misc-no-recursion)
  constexpr size_t kFewEnoughToCompare = 64;
  if (digests.size() <= kFewEnoughToCompare || depth == Digest::kSize)
    return static_cast<void>(std::ranges::sort(digests));
  std::array<size_t, 256> ends{};
  for (const Digest& digest : digests) ++ends[digest.bytes[depth]];
  std::array<size_t, 256> next{};
  std::exclusive_scan(ends.begin(), ends.end(), next.begin(), size_t{0});
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  // Each swap puts one digest into its bucket. A sweep does not wait for the digest that it gets in
  // return, so that the cache misses overlap, and leaves that one to the next sweep.
  while (next != ends) {
    for (size_t bucket = 0; bucket < ends.size(); ++bucket) {
      for (size_t place = next[bucket]; place < ends[bucket]; ++place)
        std::swap(digests[place], digests[next[digests[place].bytes[depth]]++]);
    }
  }
  size_t first = 0;
  for (const size_t end : ends) {
    if (end - first > 1) SortFromByte(digests.subspan(first, end - first), depth + 1);
    first = end;
  }
}

}  // namespace

std::optional<Digest> DigestFromHex(std::string_view hex) {
  if (hex.size() != 2 * Digest::kSize) return std::nullopt;
  // Without a table or a branch, so that the compiler makes vector code of it.
  std::array<uint8_t, 2 * Digest::kSize> values{};
  uint8_t largest = 0;
  for (size_t i = 0; i < values.size(); ++i) {
    const uint8_t digit = hex[i] - '0';
    const uint8_t letter = (hex[i] | ('a' - 'A')) - 'a';
    values[i] = digit <= 9 ? digit : std::min<uint8_t>(letter, 6) + 10;
    largest = std::max(largest, values[i]);
  }
  if (largest > 15) return std::nullopt;
  Digest digest{};
  for (size_t i = 0; i < Digest::kSize; ++i)
    digest.bytes[i] = (values[2 * i] << 4) | values[(2 * i) + 1];
  return digest;
}

void SortDigests(std::span<Digest> digests) {
  if (!std::ranges::is_sorted(digests)) SortFromByte(digests, 0);
}

void SortUnique(std::vector<Digest>& digests) {
  SortDigests(digests);
  digests.erase(std::ranges::unique(digests).begin(), digests.end());
}

std::optional<Digest> FindCommon(std::span<const Digest> some, std::span<const Digest> others) {
  if (some.empty() || others.empty()) return std::nullopt;
  const absl::flat_hash_set<Digest> set(some.begin(), some.end());
  const auto found =
      std::ranges::find_if(others, [&](const Digest& other) { return set.contains(other); });
  return found == others.end() ? std::nullopt : std::optional(*found);
}

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  // Fetching the algorithm takes a lock and costs more than hashing a short key.
  static const EVP_MD* const kAlgorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  MustSucceed(EVP_DigestInit_ex(context_.get(), kAlgorithm, nullptr));
}

void Sha256::Update(std::string_view bytes) {
  MustSucceed(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()));
}

Digest Sha256::Finish() {
  Digest digest{};
  MustSucceed(EVP_DigestFinal_ex(context_.get(), digest.bytes.data(), nullptr));
  return digest;
}

Digest Sha256::Of(std::string_view bytes) {
  Sha256 hash;
  hash.Update(bytes);
  return hash.Finish();
}

}  // namespace artifact_bloom
