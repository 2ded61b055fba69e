#pragma once

#include <cstdint>

namespace artifact_bloom {

// The schema version that this program is written for.
inline constexpr uint64_t kSchemaVersion = 5;

}  // namespace artifact_bloom
