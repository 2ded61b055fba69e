#pragma once

#include <filesystem>
#include <fstream>
#include <functional>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "src/digest/algorithm.h"
#include "src/util/time.h"

namespace artifact_bloom {

// SHA-256 of "PREFIX:INDEX", as in tests/data/vectors.
inline Digest Sample(std::string_view prefix, uint64_t index = 0) {
  return Sha256::Of(Cat(prefix, ":", index));
}

inline std::vector<Digest> Samples(std::string_view prefix, uint64_t count, uint64_t first = 0) {
  std::vector<Digest> digests;
  digests.reserve(count);
  for (uint64_t i = 0; i < count; ++i) digests.push_back(Sample(prefix, first + i));
  return digests;
}

// Sample("a", i) for each digit i.
inline std::vector<Digest> Pick(std::string_view digits) {
  std::vector<Digest> digests;
  for (const char digit : digits) digests.push_back(Sample("a", digit - '0'));
  return digests;
}

// The places of the ones, as digits.
inline std::string DigitsOf(std::span<const uint8_t> exists) {
  std::string digits;
  for (size_t i = 0; i < exists.size(); ++i) digits += exists[i] == 1 ? Cat(i) : "";
  return digits;
}

inline std::string HexLines(std::span<const Digest> digests) {
  std::string text;
  for (const Digest& digest : digests) text += digest.Hex() + "\n";
  return text;
}

inline std::string ReadFile(const std::filesystem::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

// Returns the path.
inline std::string WriteFile(const std::filesystem::path& path, std::string_view content) {
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << content;
  return path;
}

// Waits for what another thread or process does. The limit only ends a test that has failed.
inline bool Eventually(const std::function<bool()>& condition, Duration limit = 60s) {
  const TimePoint give_up_at = Clock::Real().Now() + limit;
  while (!condition()) {
    if (Clock::Real().Now() > give_up_at) return false;
    std::this_thread::sleep_for(10ms);
  }
  return true;
}

}  // namespace artifact_bloom
