#pragma once

#include <cstdint>

#include "src/util/status.h"

namespace artifact_bloom {

// Which timeouts a write or a flush runs with. Each is first tried with short ones, on threads and
// connections that all catalogs share. Only if it turns out to be slow or blocked is it tried again
// with long ones, on other threads and connections. So a catalog in trouble delays no other.
enum class Timeouts : uint8_t { kShort, kLong };

// Whether work that failed in this way changed nothing, and may succeed with the long timeouts.
inline bool NeedsLongTimeouts(const Status& outcome) {
  return HasCause(outcome, Cause::kLocked) || HasCause(outcome, Cause::kTookTooLong);
}

}  // namespace artifact_bloom
