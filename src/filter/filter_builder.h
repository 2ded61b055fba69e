#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <span>

#include "src/filter/filter.h"

namespace artifact_bloom {

// Fills a filter that nobody reads yet. The payload depends only on the set of digests, the spec
// and the seed: not on order, duplicates or threads.
class FilterBuilder {
 public:
  // A classic filter ignores `seed`.
  static StatusOr<std::unique_ptr<FilterBuilder>> Create(const FilterSpec& spec, uint64_t seed,
                                                         uint64_t max_bytes = kNoByteLimit);
  static StatusOr<std::unique_ptr<FilterBuilder>> CopyOf(const Filter& filter);

  // Thread-safe. Each digest counts as a new one. Fails with "capacity exceeded" (OUT_OF_RANGE),
  // and adds nothing, if they would pass the expected count.
  Status Add(std::span<const Digest> digests);

  // Every call of Add has returned.
  static std::shared_ptr<const Filter> Finish(std::unique_ptr<FilterBuilder> builder);

 private:
  static constexpr size_t kShards = 16;

  FilterBuilder(const FilterInfo& info, BitArray bits);
  void AddBlocked(std::span<const Digest> digests);

  FilterInfo info_;
  BitArray bits_;
  std::atomic<uint64_t> inserted_;
  std::array<std::atomic_flag, kShards> shard_taken_{};
};

}  // namespace artifact_bloom
