#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "src/digest/digest.h"
#include "src/filter/spec.h"

// Hash protocol 2, as docs/file-format.md specifies it. Golden files freeze every bit of it.
namespace artifact_bloom::blocked {

inline constexpr uint32_t kLanes = 8;
inline constexpr uint64_t kBlockBits = 512;

struct alignas(64) Block {
  std::array<uint64_t, kLanes> lanes;
};

[[gnu::always_inline]] inline uint64_t Hash(const Digest& digest, uint64_t seed) {
  return XXH3_64bits_withSeed(digest.bytes.data(), Digest::kSize, seed);
}

inline uint64_t BlockIndex(uint64_t hash, uint64_t block_count) {
  return static_cast<uint64_t>((static_cast<__uint128_t>(hash) * block_count) >> 64);
}

// Six bits for each lane, lane 0 lowest. The block uses up the hash's high bits, so a
// multiplication spreads the low ones over all lanes.
inline uint64_t LaneBits(uint64_t hash) { return (hash * 0x9E3779B97F4A7C15) >> 16; }

inline void Insert(Block& block, uint64_t hash) {
  const uint64_t bits = LaneBits(hash);
#pragma GCC unroll 8
  for (uint32_t i = 0; i < kLanes; ++i) block.lanes[i] |= uint64_t{1} << ((bits >> (6 * i)) & 63);
}

inline Probe Check(const Block& block, uint64_t hash) {
  const uint64_t bits = LaneBits(hash);
  uint64_t all = 1;
#pragma GCC unroll 8
  for (uint32_t i = 0; i < kLanes; ++i) all &= block.lanes[i] >> ((bits >> (6 * i)) & 63);
  return static_cast<Probe>(all);
}

// Hashes and prefetches well ahead of `check`, so that the cache misses of many digests overlap.
template <typename CheckBlock>
[[gnu::always_inline]] inline void CheckPipelined(std::span<const Block> blocks, uint64_t seed,
                                                  std::span<const Digest> digests, Probe* probes,
                                                  CheckBlock check) {
  constexpr size_t kAhead = 128;  // With 32, a probe of a 20 MB filter took nearly twice as long.
  std::array<uint64_t, kAhead> hashes;
  std::array<const Block*, kAhead> targets;
  const auto fetch = [&](size_t i) __attribute__((always_inline)) {
    const uint64_t hash = Hash(digests[i], seed);
    hashes[i % kAhead] = hash;
    targets[i % kAhead] = &blocks[BlockIndex(hash, blocks.size())];
    __builtin_prefetch(targets[i % kAhead]);
  };
  const size_t lead = std::min(kAhead, digests.size());
  for (size_t i = 0; i < lead; ++i) fetch(i);
  size_t next = 0;
  for (; next + lead < digests.size(); ++next) {
    probes[next] = check(*targets[next % kAhead], hashes[next % kAhead]);
    fetch(next + lead);
  }
  for (; next < digests.size(); ++next) {
    probes[next] = check(*targets[next % kAhead], hashes[next % kAhead]);
  }
}

// Writes one probe for each digest.
using BatchKernel = void (*)(std::span<const Block> blocks, uint64_t seed,
                             std::span<const Digest> digests, Probe* probes);

void CheckBatchScalar(std::span<const Block> blocks, uint64_t seed, std::span<const Digest> digests,
                      Probe* probes);
// Null if this processor has no vector kernel.
BatchKernel VectorKernel();
// The vector kernel, unless there is none or ARTIFACT_BLOOM_FORCE_SCALAR is set.
BatchKernel BestKernel();

}  // namespace artifact_bloom::blocked
