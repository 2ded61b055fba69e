#pragma once

#include <array>
#include <cstdint>

namespace artifact_bloom {

// 64 bits that no client can predict.
uint64_t SecretRandom();

// Sixteen random bytes that name a version, a catalog or a lease. Unlike a counter's value, such an
// id is never given a second time after the database is restored from a backup.
using RandomId = std::array<uint8_t, 16>;
RandomId NewRandomId();

}  // namespace artifact_bloom
