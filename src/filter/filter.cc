#include "src/filter/filter.h"

#include <utility>

#include "src/filter/blocked.h"
#include "src/filter/classic.h"

namespace artifact_bloom {

Filter::Filter(const FilterInfo& info, BitArray bits)
    : info_(info),
      bits_(std::move(bits)),
      fill_ratio_(static_cast<double>(bits_.CountSetBits()) /
                  static_cast<double>(info.layout.bit_count)),
      modelled_fpp_(ModelledFpp(info.spec.kind, info.layout, info.inserted_items)) {}

Probe Filter::Check(const Digest& digest) const {
  Probe probe = Probe::kMaybe;
  Check({&digest, 1}, {&probe, 1});
  return probe;
}

void Filter::Check(std::span<const Digest> digests, std::span<Probe> probes) const {
  if (info_.spec.kind == FilterKind::kBlocked) {
    blocked::BestKernel()(bits_.As<blocked::Block>(), info_.seed, digests, probes.data());
    return;
  }
  for (size_t i = 0; i < digests.size(); ++i) {
    probes[i] = classic::Check(bits_.As<uint64_t>(), info_.layout.hash_count, digests[i]);
  }
}

}  // namespace artifact_bloom
