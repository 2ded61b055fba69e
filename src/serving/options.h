#pragma once

#include <cstdint>

#include "src/filter/spec.h"
#include "src/util/time.h"

namespace artifact_bloom {

struct CoordinatorOptions {
  // `expected_items` is a floor under each filter's capacity.
  FilterSpec filter;
  uint64_t max_filter_bytes = uint64_t{4} << 30;
  Duration poll_interval = 100ms;
  Duration max_staleness = 60s;
  Duration retention = 24h;
  bool read_only = false;
  // A delta larger than this is folded into a copy of the base.
  uint64_t fold_threshold = 32'768;
  // More changes than this are cheaper to scan than to follow, and would take too much memory.
  uint64_t max_delta = 500'000;
};

}  // namespace artifact_bloom
