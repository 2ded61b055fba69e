#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>

namespace artifact_bloom {

inline constexpr std::array<double, 14> kLatencyBoundsSeconds = {
    1e-5, 5e-5, 1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.1, 0.5, 2.5, 10};
inline constexpr std::array<double, 6> kBatchSizeBounds = {1, 10, 100, 1'000, 10'000, 100'000};

template <const auto& Bounds>
struct Histogram {
  static constexpr const auto& kBounds = Bounds;

  void Observe(double value) {
    ++counts[std::ranges::lower_bound(Bounds, value) - Bounds.begin()];
    sum += value;
  }

  // Not cumulative. The last one counts what is above every bound.
  std::array<std::atomic<uint64_t>, Bounds.size() + 1> counts{};
  std::atomic<double> sum = 0;
};

// Totals for one catalog since the server started. A request adds to them once, when it succeeds.
struct CatalogCounters {
  std::atomic<uint64_t> negatives = 0;
  std::atomic<uint64_t> maybes = 0;
  std::atomic<uint64_t> unfiltered = 0;
  std::atomic<uint64_t> false_positives = 0;
  std::atomic<uint64_t> cache_hits = 0;
  // Those of `cache_hits` that the digest file settled.
  std::atomic<uint64_t> file_hits = 0;
  std::atomic<uint64_t> store_drift = 0;
  std::atomic<uint64_t> failed_requests = 0;
  std::atomic<uint64_t> scans = 0;
  std::atomic<uint64_t> warm_starts = 0;
  std::atomic<uint64_t> merges = 0;
  std::atomic<uint64_t> load_failures = 0;
  std::atomic<uint64_t> save_failures = 0;
  std::atomic<uint64_t> lost_histories = 0;
  Histogram<kLatencyBoundsSeconds> latency;
  Histogram<kBatchSizeBounds> batch_size;

  std::atomic<uint64_t> writes = 0;
  std::atomic<uint64_t> failed_writes = 0;
  std::atomic<uint64_t> write_transactions = 0;
  std::atomic<uint64_t> digests_added = 0;
  std::atomic<uint64_t> digests_removed = 0;
  Histogram<kLatencyBoundsSeconds> write_latency;

  // These two go down again: the writes in progress, and what waiting reads hold, in digests.
  std::atomic<uint64_t> writes_waiting = 0;
  std::atomic<uint64_t> queued_digests = 0;
};

}  // namespace artifact_bloom
