// The cost of one probe for an absent digest, beside the rate and the size that it buys.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <map>

#include "bench/filter/coprime.h"
#include "bench/filter/digests.h"
#include "src/filter/classic.h"
#include "src/filter/filter_builder.h"

namespace artifact_bloom {
namespace {

const Filter& FullFilter(FilterKind kind, uint64_t count) {
  static std::map<std::pair<FilterKind, uint64_t>, std::shared_ptr<const Filter>> built;
  auto& filter = built[{kind, count}];
  if (filter != nullptr) return *filter;
  auto builder = FilterBuilder::Create({kind, count}, 0).value();
  ForEachMemberBatch(count, [&](const auto& batch) { builder->Add(batch).IgnoreError(); });
  filter = FilterBuilder::Finish(std::move(builder));
  return *filter;
}

// Each batch is first copied, as a request is, outside the time. Enough of them take turns that no
// cache holds just the blocks that they touch.
template <typename Check>
void TimeProbes(benchmark::State& state, const FilterLayout& layout, Check check) {
  constexpr size_t kBatch = 1000;
  static const std::vector<Digest> kAbsent = RandomDigests(uint64_t{1} << 50, 4'000'000);
  std::vector<Digest> batch(kBatch);
  std::vector<Probe> probes(kBatch);
  size_t asked = 0;
  double maybes = 0;
  while (state.KeepRunning()) {
    std::ranges::copy(std::span(kAbsent).subspan(asked % kAbsent.size(), kBatch), batch.begin());
    const auto began = std::chrono::steady_clock::now();
    check(batch, probes);
    state.SetIterationTime(
        std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
    maybes += static_cast<double>(std::ranges::count(probes, Probe::kMaybe));
    asked += kBatch;
  }
  using benchmark::Counter;
  state.counters["each"] = Counter(static_cast<double>(asked), Counter::kIsRate | Counter::kInvert);
  state.counters["observed_percent"] = 100 * maybes / static_cast<double>(asked);
  state.counters["bits_a_key"] =
      static_cast<double>(layout.bit_count) / static_cast<double>(state.range());
}

void ClassicOneAtATime(benchmark::State& state) {
  const Filter& filter = FullFilter(FilterKind::kClassic, state.range());
  const FilterLayout layout = filter.info().layout;
  const std::span words(reinterpret_cast<const uint64_t*>(filter.payload().data()),
                        layout.bit_count / 64);
  TimeProbes(state, layout, [&](const auto& digests, auto& probes) {
    for (size_t i = 0; i < digests.size(); ++i)
      probes[i] = classic::Check(words, layout.hash_count, digests[i]);
  });
}

void Lanes(benchmark::State& state, blocked::BatchKernel kernel) {
  const Filter& filter = FullFilter(FilterKind::kBlocked, state.range());
  const std::span blocks(reinterpret_cast<const blocked::Block*>(filter.payload().data()),
                         filter.payload().size() / sizeof(blocked::Block));
  TimeProbes(state, filter.info().layout,
             [&](const auto& digests, auto& probes) { kernel(blocks, 0, digests, probes.data()); });
}

void Coprime(benchmark::State& state) {
  const FilterLayout layout = FullFilter(FilterKind::kBlocked, state.range()).info().layout;
  CoprimeFilter filter(layout);
  ForEachMemberBatch(state.range(), [&](const auto& batch) { filter.Add(batch); });
  TimeProbes(state, layout,
             [&](const auto& digests, auto& probes) { filter.Check(digests, probes); });
}

void ProbeSizes(benchmark::internal::Benchmark* benchmark) {
  benchmark->Arg(100'000)->Arg(10'000'000)->UseManualTime();
}

BENCHMARK(ClassicOneAtATime)->Apply(ProbeSizes);
BENCHMARK(Coprime)->Apply(ProbeSizes);
BENCHMARK_CAPTURE(Lanes, scalar, blocked::CheckBatchScalar)->Apply(ProbeSizes);
BENCHMARK_CAPTURE(Lanes, best, blocked::BestKernel())
    ->Apply(ProbeSizes)
    ->Arg(1'000'000)
    ->Arg(100'000'000)
    ->Arg(400'000'000);

}  // namespace

}  // namespace artifact_bloom
