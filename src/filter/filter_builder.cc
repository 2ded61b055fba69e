#include "src/filter/filter_builder.h"

#include <algorithm>
#include <thread>
#include <utility>
#include <vector>

#include "src/filter/blocked.h"
#include "src/filter/classic.h"

namespace artifact_bloom {
namespace {

void InsertHashes(std::span<blocked::Block> blocks, std::span<const uint64_t> hashes) {
  constexpr size_t kAhead = 16;
  for (size_t i = 0; i < hashes.size(); ++i) {
    if (i + kAhead < hashes.size()) {
      __builtin_prefetch(&blocks[blocked::BlockIndex(hashes[i + kAhead], blocks.size())], 1);
    }
    blocked::Insert(blocks[blocked::BlockIndex(hashes[i], blocks.size())], hashes[i]);
  }
}

}  // namespace

FilterBuilder::FilterBuilder(const FilterInfo& info, BitArray bits)
    : info_(info), bits_(std::move(bits)), inserted_(info.inserted_items) {}

StatusOr<std::unique_ptr<FilterBuilder>> FilterBuilder::Create(const FilterSpec& spec,
                                                               uint64_t seed, uint64_t max_bytes) {
  AB_ASSIGN_OR_RETURN(const FilterLayout layout, PlanFilter(spec, max_bytes));
  StatusOr<BitArray> allocated = BitArray::Allocate(layout.bytes());
  AB_RETURN_IF_ERROR(WithContext(allocated.status(), "filter too large"));
  BitArray bits = *std::move(allocated);
  const FilterInfo info{spec, layout, spec.kind == FilterKind::kClassic ? 0 : seed, 0};
  return std::unique_ptr<FilterBuilder>(new FilterBuilder(info, std::move(bits)));
}

StatusOr<std::unique_ptr<FilterBuilder>> FilterBuilder::CopyOf(const Filter& filter) {
  AB_ASSIGN_OR_RETURN(BitArray bits, BitArray::Allocate(filter.payload().size()));
  std::ranges::copy(filter.payload(), bits.bytes().begin());
  return std::unique_ptr<FilterBuilder>(new FilterBuilder(filter.info(), std::move(bits)));
}

Status FilterBuilder::Add(std::span<const Digest> digests) {
  uint64_t before = inserted_.load();
  do {
    if (before + digests.size() > info_.spec.expected_items) {
      return OutOfRange("capacity exceeded: the filter was sized for ", info_.spec.expected_items,
                        " digests");
    }
  } while (!inserted_.compare_exchange_weak(before, before + digests.size()));

  if (info_.spec.kind == FilterKind::kBlocked) {
    AddBlocked(digests);
    return OkStatus();
  }
  for (const Digest& digest : digests) {
    classic::Insert(bits_.As<uint64_t>(), info_.layout.hash_count, digest);
  }
  return OkStatus();
}

// Sorts the batch into ranges of blocks, then fills whichever range no other thread is in. Plain
// stores within a range beat eight atomic ORs for each digest (docs/performance.md).
void FilterBuilder::AddBlocked(std::span<const Digest> digests) {
  const auto blocks = bits_.As<blocked::Block>();
  const auto shard_shift = std::bit_width((blocks.size() - 1) / kShards);
  std::array<std::vector<uint64_t>, kShards> shards;
  for (auto& shard : shards) shard.reserve(digests.size() / (kShards / 2));
  for (const Digest& digest : digests) {
    const uint64_t hash = blocked::Hash(digest, info_.seed);
    shards[blocked::BlockIndex(hash, blocks.size()) >> shard_shift].push_back(hash);
  }
  for (size_t left = digests.size(); left > 0;) {
    for (size_t i = 0; i < kShards; ++i) {
      if (shards[i].empty() || shard_taken_[i].test_and_set(std::memory_order_acquire)) continue;
      InsertHashes(blocks, shards[i]);
      shard_taken_[i].clear(std::memory_order_release);
      left -= shards[i].size();
      shards[i].clear();
    }
    if (left > 0) std::this_thread::yield();
  }
}

std::shared_ptr<const Filter> FilterBuilder::Finish(std::unique_ptr<FilterBuilder> builder) {
  builder->info_.inserted_items = builder->inserted_;
  return std::make_shared<const Filter>(builder->info_, std::move(builder->bits_));
}

}  // namespace artifact_bloom
