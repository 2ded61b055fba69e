#pragma once

#include <algorithm>
#include <memory>
#include <vector>

#include "src/filter/filter_builder.h"
#include "src/snapshot/file_format.h"
#include "tests/support/matchers.h"

namespace artifact_bloom {

inline std::shared_ptr<const Filter> BuildFilter(const FilterSpec& spec,
                                                 std::span<const Digest> digests) {
  auto builder = FilterBuilder::Create(spec, /*seed=*/42).value();
  EXPECT_TRUE(IsOk(builder->Add(digests)));
  return FilterBuilder::Finish(std::move(builder));
}

inline StatusOr<LabelledFilter> DecodeBytes(std::string_view bytes,
                                            uint64_t max_bytes = kNoByteLimit) {
  const auto read = [&](std::span<uint8_t> part) {
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(part.data()), part.size()));
    return OkStatus();
  };
  return DecodeFile(bytes.size(), read, max_bytes);
}

template <typename Checker>
double CountMaybes(const Checker& checker, std::span<const Digest> digests) {
  std::vector<Probe> probes(digests.size());
  checker.Check(digests, probes);
  return static_cast<double>(std::ranges::count(probes, Probe::kMaybe));
}

}  // namespace artifact_bloom
