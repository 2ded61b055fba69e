#pragma once

#include <cstdint>

namespace artifact_bloom {

// 64 bits that no client can predict.
uint64_t SecretRandom();

}  // namespace artifact_bloom
