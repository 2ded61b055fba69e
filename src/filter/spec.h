#pragma once

#include <cstdint>
#include <limits>
#include <string_view>

#include "src/util/status.h"

namespace artifact_bloom {

// The values are the hash protocol numbers of the file format.
enum class FilterKind : uint8_t { kClassic = 1, kBlocked = 2 };
std::string_view NameOf(FilterKind kind);

// What a filter can say. A maybe is never an answer.
enum class Probe : uint8_t { kDefinitelyNot = 0, kMaybe = 1 };

struct FilterSpec {
  FilterKind kind = FilterKind::kBlocked;
  uint64_t expected_items = 0;
  double target_fpp = 0.001;
};

struct FilterLayout {
  uint64_t bit_count = 0;
  uint32_t hash_count = 0;

  uint64_t bytes() const { return bit_count / 8; }
};

inline constexpr uint64_t kNoByteLimit = std::numeric_limits<uint64_t>::max();

// Fails with "invalid expected count" or "invalid rate" (INVALID_ARGUMENT).
Status CheckSpec(const FilterSpec& spec);

// The smallest layout that meets the spec. Besides the errors of CheckSpec, fails with "filter
// too large" (RESOURCE_EXHAUSTED). Allocates nothing.
StatusOr<FilterLayout> PlanFilter(const FilterSpec& spec, uint64_t max_bytes = kNoByteLimit);

// Whether the hash protocol allows these counts.
bool IsValidLayout(FilterKind kind, const FilterLayout& layout);

// The false-positive rate to expect after `items` distinct digests.
double ModelledFpp(FilterKind kind, const FilterLayout& layout, uint64_t items);

}  // namespace artifact_bloom
