#pragma once

#include <cstdint>
#include <span>

#include "src/digest/digest.h"
#include "src/filter/bit_array.h"
#include "src/filter/spec.h"

namespace artifact_bloom {

// Everything about a filter but its bits.
struct FilterInfo {
  FilterSpec spec;
  FilterLayout layout;
  uint64_t seed = 0;
  uint64_t inserted_items = 0;
};

// A finished Bloom filter. It says of a digest that it is definitely not in the set, or that it may
// be. Immutable, and so thread-safe.
class Filter {
 public:
  // `bits` has the size of a valid `info.layout`.
  Filter(const FilterInfo& info, BitArray bits);

  Probe Check(const Digest& digest) const;
  // `probes` has the size of `digests`. Several times faster than one digest at a time.
  void Check(std::span<const Digest> digests, std::span<Probe> probes) const;

  const FilterInfo& info() const { return info_; }
  std::span<const uint8_t> payload() const { return bits_.bytes(); }
  double fill_ratio() const { return fill_ratio_; }
  double modelled_fpp() const { return modelled_fpp_; }

 private:
  const FilterInfo info_;
  const BitArray bits_;
  const double fill_ratio_;
  const double modelled_fpp_;
};

}  // namespace artifact_bloom
