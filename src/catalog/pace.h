#pragma once

#include <cstdint>

#include "src/util/status.h"

namespace artifact_bloom {

// How long a write or a seal may take. Each is tried briefly first, on threads and connections
// that all catalogs share. Only work that turns out to be slow or blocked is tried patiently, on
// others, so that it delays no catalog but its own.
enum class Pace : uint8_t { kBrief, kPatient };

// Whether work that failed so changed nothing, and is worth trying with more patience.
inline bool NeedsPatience(const Status& outcome) {
  return HasCause(outcome, Cause::kLocked) || HasCause(outcome, Cause::kTookTooLong);
}

}  // namespace artifact_bloom
