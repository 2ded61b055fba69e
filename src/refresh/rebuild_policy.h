#pragma once

#include <cstdint>

#include "src/refresh/options.h"
#include "src/snapshot/snapshot.h"

namespace artifact_bloom {

// The filter to build for a catalog of `live_count` digests, with room to grow.
FilterSpec SpecFor(const ServingOptions& options, uint64_t live_count);

// Whether the filter is nearly full, or holds many digests that were removed.
bool NeedsNewFilter(const Snapshot& snapshot);

// Servers that share a database see the need for a rescan at the same moment. Each waits a random
// part of this window, which is several scans long.
Duration RescanWindow(uint64_t live_count);

// Whether so many changes lie over the digest file that they should be merged into a new one,
// however young they are.
bool HasManyUnmergedChanges(const ServingOptions& options, const Snapshot& snapshot);

// Whether the delta should go into a copy of the base filter.
bool ShouldCompactFilter(const ServingOptions& options, const Snapshot& snapshot);
// Whether a share of the exact set's overlay should go into its image in memory.
bool ShouldCompactSet(const Snapshot& snapshot);

}  // namespace artifact_bloom
