#pragma once

#include <algorithm>
#include <cstdint>

#include "src/filter/spec.h"
#include "src/util/time.h"

namespace artifact_bloom {

struct ServingOptions {
  // `expected_items` is a floor under each filter's capacity.
  FilterSpec filter;
  uint64_t max_filter_bytes = uint64_t{4} << 30;
  // For the known sets of all catalogs together. Zero turns them off.
  uint64_t max_cache_bytes = uint64_t{512} << 20;
  Duration poll_interval = 100ms;
  Duration max_staleness = 60s;
  // A delta larger than this is folded into a copy of the base.
  uint64_t fold_threshold = 32'768;
  // More changes than this are followed by a job, and readers do not wait for it.
  uint64_t quick_changes = 20'000;
  // More changes than this are cheaper to scan than to follow, and would take too much memory.
  uint64_t max_delta = 500'000;

  // A lookup finds out if a restore has lost its snapshot's version. The known set cannot, so it
  // is used only this long after the primary last confirmed that version.
  Duration known_set_staleness() const { return std::max<Duration>(1s, 3 * poll_interval); }
};

}  // namespace artifact_bloom
