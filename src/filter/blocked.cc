#include "src/filter/blocked.h"

#include <cstdlib>

namespace artifact_bloom::blocked {

[[gnu::flatten]] void CheckBatchScalar(std::span<const Block> blocks, uint64_t seed,
                                       std::span<const Digest> digests, Probe* probes) {
  CheckPipelined(blocks, seed, digests, probes,
                 [](const Block& block, uint64_t hash) { return Check(block, hash); });
}

BatchKernel BestKernel() {
  static const BatchKernel kBest =
      VectorKernel() != nullptr && secure_getenv("ARTIFACT_BLOOM_FORCE_SCALAR") == nullptr
          ? VectorKernel()
          : CheckBatchScalar;
  return kBest;
}

}  // namespace artifact_bloom::blocked
