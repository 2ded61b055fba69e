// Only functions marked with a target use vector instructions, so the binary runs on any x86-64.
// Every arm64 has NEON. Other processors use the scalar kernel.
#include "src/filter/blocked.h"

#ifdef __x86_64__
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

namespace artifact_bloom::blocked {

#ifdef __x86_64__
namespace {

struct CheckAvx2 {
  [[gnu::target("avx2,bmi2")]] Probe operator()(const Block& block, uint64_t hash) const {
    const __m256i bits = _mm256_set1_epi64x(static_cast<int64_t>(LaneBits(hash)));
    const __m256i six_bits = _mm256_set1_epi64x(63);
    const __m256i low = _mm256_srlv_epi64(bits, _mm256_setr_epi64x(0, 6, 12, 18)) & six_bits;
    const __m256i high = _mm256_srlv_epi64(bits, _mm256_setr_epi64x(24, 30, 36, 42)) & six_bits;
    const auto* halves = reinterpret_cast<const __m256i*>(&block);
    const __m256i found = _mm256_srlv_epi64(halves[0], low) & _mm256_srlv_epi64(halves[1], high);
    return static_cast<Probe>(_mm256_testc_si256(found, _mm256_set1_epi64x(1)));
  }
};

[[gnu::target("avx2,bmi2"), gnu::flatten]] void CheckBatchAvx2(std::span<const Block> blocks,
                                                               uint64_t seed,
                                                               std::span<const Digest> digests,
                                                               Probe* probes) {
  CheckPipelined(blocks, seed, digests, probes, CheckAvx2());
}

}  // namespace

BatchKernel VectorKernel() {
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") ? CheckBatchAvx2
                                                                          : nullptr;
}
#elif defined(__aarch64__)
namespace {

Probe CheckNeon(const Block& block, uint64_t hash) {
  const uint64x2_t bits = vdupq_n_u64(LaneBits(hash));
  uint64x2_t found = vdupq_n_u64(1);
#pragma GCC unroll 4
  for (int64_t lane = 0; lane < kLanes; lane += 2) {
    // NEON shifts right by shifting left by a negative count.
    const int64x2_t to_own_bits = {-6 * lane, -6 * (lane + 1)};
    const uint64x2_t places = vandq_u64(vshlq_u64(bits, to_own_bits), vdupq_n_u64(63));
    const uint64x2_t lanes = vld1q_u64(&block.lanes[lane]);
    found = vandq_u64(found, vshlq_u64(lanes, vnegq_s64(vreinterpretq_s64_u64(places))));
  }
  return static_cast<Probe>(vgetq_lane_u64(found, 0) & vgetq_lane_u64(found, 1));
}

[[gnu::flatten]] void CheckBatchNeon(std::span<const Block> blocks, uint64_t seed,
                                     std::span<const Digest> digests, Probe* probes) {
  CheckPipelined(blocks, seed, digests, probes,
                 [](const Block& block, uint64_t hash) { return CheckNeon(block, hash); });
}

}  // namespace

BatchKernel VectorKernel() { return CheckBatchNeon; }
#else
BatchKernel VectorKernel() { return nullptr; }
#endif

}  // namespace artifact_bloom::blocked
