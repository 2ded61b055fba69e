#include "src/refresh/rebuild_policy.h"

#include <algorithm>

namespace artifact_bloom {

FilterSpec SpecFor(const ServingOptions& options, uint64_t live_count) {
  FilterSpec spec = options.filter;
  constexpr uint64_t kLeastHeadroom = 1000;
  const uint64_t headroom = std::max(live_count / 2, kLeastHeadroom);
  spec.expected_items = std::max(spec.expected_items, live_count + headroom);
  return spec;
}

bool NeedsNewFilter(const Snapshot& snapshot) {
  const uint64_t inserted = snapshot.inserted_items();
  const uint64_t capacity = snapshot.base->info().spec.expected_items;
  const uint64_t removed = inserted - std::min(inserted, snapshot.live_count);
  const bool is_filling_up = inserted >= capacity - (capacity / 10);
  constexpr uint64_t kRemovalsNotWorthAScan = 256;
  return is_filling_up || removed > std::max(inserted / 4, kRemovalsNotWorthAScan);
}

Duration RescanWindow(uint64_t live_count) {
  constexpr Duration kForEachDigest = 3us;  // About ten times what a scan takes.
  return std::clamp<Duration>(static_cast<int64_t>(live_count) * kForEachDigest, 500ms, 5min);
}

bool HasManyUnmergedChanges(const ServingOptions& options, const Snapshot& snapshot) {
  // So each change pays for rewriting 100 digests, and a restart follows them in far less time than
  // a scan takes. A restart cannot follow more than `max_delta`.
  constexpr uint64_t kDigestsPerChange = 100;
  const uint64_t in_proportion =
      std::max(snapshot.live_count / kDigestsPerChange, options.compaction_threshold);
  return snapshot.saved &&
         snapshot.saved->changes_since > std::min(in_proportion, options.max_delta / 2);
}

bool ShouldCompactSet(const Snapshot& snapshot) {
  // A digest in the overlay takes several times longer to find, so under 1% of them may be there.
  // Each change then pays for copying about 64 digests.
  constexpr uint64_t kDigestsPerEntry = 128;
  constexpr uint64_t kNotWorthAJob = 64;
  return snapshot.has_set_in_memory() &&
         snapshot.exact->overlay_size() >
             std::max(snapshot.live_count / kDigestsPerEntry, kNotWorthAJob);
}

bool ShouldCompactFilter(const ServingOptions& options, const Snapshot& snapshot) {
  const FilterSpec& spec = snapshot.base->info().spec;
  if (snapshot.delta.size() == 0 || snapshot.inserted_items() > spec.expected_items) return false;
  // The second condition keeps the delta's share of the false positives under a tenth of the
  // target.
  return snapshot.delta.size() > options.compaction_threshold ||
         snapshot.delta.modelled_fpp() > spec.target_fpp / 10;
}

}  // namespace artifact_bloom
