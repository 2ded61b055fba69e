#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "src/filter/filter_builder.h"
#include "tests/support/matchers.h"

namespace artifact_bloom {

inline std::shared_ptr<const Filter> BuildFilter(const FilterSpec& spec,
                                                 std::span<const Digest> digests) {
  auto builder = FilterBuilder::Create(spec, /*seed=*/42).value();
  EXPECT_TRUE(IsOk(builder->Add(digests)));
  return FilterBuilder::Finish(std::move(builder));
}

template <typename Checker>
double CountMaybes(const Checker& checker, std::span<const Digest> digests) {
  std::vector<Probe> probes(digests.size());
  checker.Check(digests, probes);
  return static_cast<double>(std::ranges::count(probes, Probe::kMaybe));
}

}  // namespace artifact_bloom
