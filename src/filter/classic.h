#pragma once

#include <cstdint>
#include <span>

#include "src/digest/digest.h"
#include "src/filter/spec.h"

// Hash protocol 1, as docs/file-format.md specifies it.
namespace artifact_bloom::classic {

// Several threads may insert into the same words at once.
void Insert(std::span<uint64_t> words, uint32_t hash_count, const Digest& digest);
Probe Check(std::span<const uint64_t> words, uint32_t hash_count, const Digest& digest);

}  // namespace artifact_bloom::classic
