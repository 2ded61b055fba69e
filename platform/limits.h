#pragma once

#include <cstdint>

namespace artifact_bloom {

// The least of the machine's memory and the limits of this process's control groups.
uint64_t MemoryLimitBytes();

// Raises the soft limit on open files towards `wanted`, as far as the hard limit allows, and
// returns the limit then in force.
uint64_t RaiseFileLimit(uint64_t wanted);

}  // namespace artifact_bloom
