#pragma once

#include <cstdint>

#include "src/serving/options.h"
#include "src/snapshot/snapshot.h"

namespace artifact_bloom {

// The filter to build for a catalog of `live_count` digests, with room to grow.
FilterSpec SpecFor(const ServingOptions& options, uint64_t live_count);

// Whether the filter is nearly full, or holds many digests that were removed.
bool NeedsRescan(const Snapshot& snapshot);

// Servers that share a database see the need for a rescan at the same moment. Each waits a random
// part of this window, which is several scans long.
Duration RescanWindow(uint64_t live_count);

bool ShouldFold(const ServingOptions& options, const Snapshot& snapshot);

}  // namespace artifact_bloom
