// Three ways for several threads to fill one filter. The product shards.
#include <benchmark/benchmark.h>

#include <mutex>
#include <thread>

#include "bench/filter/digests.h"
#include "src/filter/filter_builder.h"
#include "src/util/executor.h"

namespace artifact_bloom {
namespace {

// Gives `add` batches of the size that a scan gives, from one thread for each core.
template <typename Add>
void AddInParallel(std::span<const Digest> digests, Add add) {
  constexpr size_t kBatch = 100'000;
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> threads(std::max<size_t>(AvailableCores(), 2));
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (size_t first = 0; (first = next.fetch_add(kBatch)) < digests.size();) {
        add(digests.subspan(first, std::min(kBatch, digests.size() - first)));
      }
    });
  }
}

// Hashes outside any lock, and prefetches, as the product does.
template <typename Lock, typename Insert>
void InsertBatch(std::span<blocked::Block> blocks, std::span<const Digest> digests, Lock lock,
                 Insert insert) {
  constexpr size_t kAhead = 16;
  std::vector<uint64_t> hashes(digests.size() + kAhead);
  for (size_t i = 0; i < digests.size(); ++i) hashes[i] = blocked::Hash(digests[i], 0);
  [[maybe_unused]] const auto held = lock();
  for (size_t i = 0; i < digests.size(); ++i) {
    __builtin_prefetch(&blocks[blocked::BlockIndex(hashes[i + kAhead], blocks.size())], 1);
    insert(blocks[blocked::BlockIndex(hashes[i], blocks.size())], hashes[i]);
  }
}

void InsertAtomically(blocked::Block& block, uint64_t hash) {
  blocked::Block mask{};
  blocked::Insert(mask, hash);
  for (size_t i = 0; i < blocked::kLanes; ++i)
    std::atomic_ref(block.lanes[i]).fetch_or(mask.lanes[i], std::memory_order_relaxed);
}

enum class Sharing : uint8_t { kMutex, kAtomicOr, kShards };

void Fill(benchmark::State& state, Sharing sharing) {
  const std::vector<Digest> digests = RandomDigests(0, state.range());
  const FilterSpec spec{FilterKind::kBlocked, digests.size()};
  std::mutex mutex;
  while (state.KeepRunning()) {
    const auto builder = FilterBuilder::Create(spec, 0).value();
    BitArray bits = BitArray::Allocate(PlanFilter(spec).value().bytes()).value();
    const auto blocks = bits.As<blocked::Block>();
    AddInParallel(digests, [&](std::span<const Digest> batch) {
      if (sharing == Sharing::kShards) {
        builder->Add(batch).IgnoreError();
      } else if (sharing == Sharing::kMutex) {
        InsertBatch(
            blocks, batch, [&] { return std::unique_lock(mutex); },
            [](auto& block, uint64_t hash) { blocked::Insert(block, hash); });
      } else {
        InsertBatch(
            blocks, batch, [] { return 0; },
            [](auto& block, uint64_t hash) { InsertAtomically(block, hash); });
      }
    });
  }
  using benchmark::Counter;
  state.counters["each"] = Counter(static_cast<double>(digests.size()),
                                   Counter::kIsIterationInvariantRate | Counter::kInvert);
}

void FillSizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->Arg(100'000)->Arg(10'000'000)->UseRealTime();
}

BENCHMARK_CAPTURE(Fill, mutex, Sharing::kMutex)->Apply(FillSizes);
BENCHMARK_CAPTURE(Fill, atomic_or, Sharing::kAtomicOr)->Apply(FillSizes);
BENCHMARK_CAPTURE(Fill, shards, Sharing::kShards)->Apply(FillSizes);

}  // namespace

}  // namespace artifact_bloom
