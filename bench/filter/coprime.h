#pragma once

#include "src/filter/bit_array.h"
#include "src/filter/blocked.h"
#include "src/filter/spec.h"

namespace artifact_bloom {

// The other way to cut a block: partitions of coprime sizes, which all take one hash value modulo
// their size. It has the product's hash, block choice and prefetching, and is not in the product.
class CoprimeFilter {
 public:
  explicit CoprimeFilter(const FilterLayout& layout)
      : bits_(BitArray::Allocate(layout.bytes()).value()) {}

  void Add(std::span<const Digest> digests) {
    const auto blocks = bits_.As<blocked::Block>();
    for (const Digest& digest : digests) {
      const uint64_t hash = blocked::Hash(digest, 0);
      blocked::Block& block = blocks[blocked::BlockIndex(hash, blocks.size())];
      ForEachBit(hash, [&](uint32_t bit) { block.lanes[bit / 64] |= uint64_t{1} << (bit % 64); });
    }
  }

  [[gnu::flatten]] void Check(std::span<const Digest> digests, std::span<Probe> probes) const {
    blocked::CheckPipelined(
        bits_.As<blocked::Block>(), 0, digests, probes.data(),
        [](const blocked::Block& block, uint64_t hash) {
          uint64_t all = 1;
          ForEachBit(hash, [&](uint32_t bit) { all &= block.lanes[bit / 64] >> (bit % 64); });
          return static_cast<Probe>(all);
        });
  }

 private:
  // Pairwise coprime, and 512 together.
  static constexpr std::array<uint32_t, 8> kSizes = {53, 59, 61, 63, 65, 67, 71, 73};

  template <typename Visit>
  static void ForEachBit(uint64_t hash, Visit visit) {
    uint32_t start = 0;
#pragma GCC unroll 8
    for (const uint32_t size : kSizes) {
      visit(start + (static_cast<uint32_t>(hash) % size));
      start += size;
    }
  }

  BitArray bits_;
};

}  // namespace artifact_bloom
