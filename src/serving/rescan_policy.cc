#include "src/serving/rescan_policy.h"

#include <algorithm>

namespace artifact_bloom {

FilterSpec SpecFor(const CoordinatorOptions& options, uint64_t live_count) {
  FilterSpec spec = options.filter;
  const uint64_t headroom = std::max<uint64_t>(live_count / 2, 1000);
  spec.expected_items = std::max(spec.expected_items, live_count + headroom);
  return spec;
}

bool NeedsRescan(const Snapshot& snapshot, uint64_t live_count) {
  const uint64_t inserted = snapshot.inserted_items();
  const uint64_t capacity = snapshot.base->info().spec.expected_items;
  const uint64_t removed = inserted - std::min(inserted, live_count);
  const bool is_filling_up = inserted >= capacity - (capacity / 10);
  return is_filling_up || removed > std::max<uint64_t>(inserted / 4, 256);
}

Duration RescanWindow(uint64_t live_count) {
  return std::clamp<Duration>(static_cast<int64_t>(live_count) * 3us, 500ms, 5min);
}

bool ShouldFold(const CoordinatorOptions& options, const Snapshot& snapshot) {
  const FilterSpec& spec = snapshot.base->info().spec;
  if (snapshot.delta.size() == 0 || snapshot.inserted_items() > spec.expected_items) return false;
  return snapshot.delta.size() > options.fold_threshold ||
         snapshot.delta.modelled_fpp() > spec.target_fpp / 10;
}

}  // namespace artifact_bloom
