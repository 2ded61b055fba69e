#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "src/digest/algorithm.h"

namespace artifact_bloom {

// One or more text parts: another way to spell a digest.
using Key = std::vector<std::string>;

enum class KeyNormalization : uint8_t { kNone, kNfc };

// "none" or "nfc".
std::string_view NameOf(KeyNormalization normalization);
KeyNormalization KeyNormalizationNamed(std::string_view name);

// A key's digest is a SHA-256, so other catalogs refuse keys.
Status CheckTakesKeys(Algorithm algorithm);

// Key protocol ABK1. Refuses a key without parts, and invalid UTF-8.
StatusOr<Digest> DigestOfKey(const Key& key, KeyNormalization normalization);

}  // namespace artifact_bloom
