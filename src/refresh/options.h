#pragma once

#include <algorithm>
#include <cstdint>

#include "src/filter/spec.h"
#include "src/util/time.h"

namespace artifact_bloom {

// How snapshots are built and kept up to date. `serve --help` describes those that are options.
struct ServingOptions {
  // `expected_items` is a floor under each filter's capacity.
  FilterSpec filter;
  uint64_t max_filter_bytes = uint64_t{4} << 30;
  // For the exact sets of all catalogs together. Zero turns them off.
  uint64_t max_cache_bytes = uint64_t{512} << 20;
  Duration poll_interval = 100ms;
  Duration max_staleness = 60s;
  // A delta with more digests than this is compacted into a copy of the base filter.
  uint64_t compaction_threshold = 32'768;
  // More changes than this are followed by a job, and readers do not wait for it.
  uint64_t quick_changes = 20'000;
  // More changes than this are cheaper to scan than to follow, and would take too much memory.
  uint64_t max_delta = 500'000;
  // How long a change may wait before it is merged into the digest file. A file's version is pruned
  // once it has been superseded for the retention, so this must be well below that.
  Duration merge_interval = 6h;

  // If a restore has lost the snapshot's version, a lookup notices, but the exact set cannot. So
  // the set is used only for this long after the primary last confirmed that version.
  Duration exact_set_staleness() const { return std::max<Duration>(1s, 3 * poll_interval); }
};

}  // namespace artifact_bloom
