#pragma once

#include <cstdint>
#include <span>

#include "src/digest/digest.h"

namespace artifact_bloom {

// One binary search in a sorted sequence, which is narrowed down to the places from `first` on.
struct Bisection {
  const Digest* sought;
  uint64_t first;
  // At least 1.
  uint64_t count;
};

// Runs binary searches until each `first` is the last place that is not above its digest, or is
// still the start of its range if all are.
//
// Callers choose their digests, and may crowd a million into one slot of a directory. A search
// among those misses the processor's cache at most steps, so all searches take each step together,
// and their misses overlap. Both functions get the number of a search, and a place in its range.
template <typename Prefetch, typename Read>
void BisectTogether(std::span<Bisection> searches, Prefetch prefetch, Read read) {
  for (bool is_narrowing = !searches.empty(); is_narrowing;) {
    is_narrowing = false;
    for (size_t i = 0; i < searches.size(); ++i) {
      Bisection& search = searches[i];
      if (search.count == 1) continue;
      const uint64_t half = search.count / 2;
      search.first += read(i, search.first + half).IsNotAbove(*search.sought) ? half : 0;
      search.count -= half;
      prefetch(i, search.first + (search.count / 2));
      is_narrowing = true;
    }
  }
}

}  // namespace artifact_bloom
