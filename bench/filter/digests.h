#pragma once

#include <cstring>
#include <vector>

#include "src/filter/blocked.h"

namespace artifact_bloom {

// Digests number `first` and onwards. They look random, and cost far less than SHA-256.
inline std::vector<Digest> RandomDigests(uint64_t first, uint64_t count) {
  std::vector<Digest> digests(count);
  for (uint64_t i = 0; i < count; ++i) {
    const uint64_t number = first + i;
    const std::array halves = {XXH3_128bits(&number, sizeof number),
                               XXH3_128bits_withSeed(&number, sizeof number, 1)};
    digests[i] = std::bit_cast<Digest>(halves);
  }
  return digests;
}

// Calls `take` with the digests numbered below `count`, a part at a time.
template <typename Take>
void ForEachMemberBatch(uint64_t count, Take take) {
  constexpr uint64_t kBatch = 100'000;
  for (uint64_t first = 0; first < count; first += kBatch)
    take(RandomDigests(first, std::min(kBatch, count - first)));
}

}  // namespace artifact_bloom
