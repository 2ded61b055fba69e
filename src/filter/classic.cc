#include "src/filter/classic.h"

#include <atomic>
#include <bit>
#include <cstring>

namespace artifact_bloom::classic {
namespace {

class Positions {
 public:
  Positions(const Digest& digest, size_t word_count)
      : bit_count_(word_count * 64),
        next_(BigEndianAt(digest, 0) % bit_count_),
        step_((BigEndianAt(digest, 8) | 1) % bit_count_) {}

  uint64_t Next() {
    const uint64_t position = next_;
    next_ += step_;
    if (next_ >= bit_count_) next_ -= bit_count_;
    return position;
  }

 private:
  static uint64_t BigEndianAt(const Digest& digest, size_t offset) {
    uint64_t value = 0;
    std::memcpy(&value, &digest.bytes[offset], sizeof value);
    return std::byteswap(value);
  }

  uint64_t bit_count_;
  uint64_t next_;
  uint64_t step_;
};

}  // namespace

void Insert(std::span<uint64_t> words, uint32_t hash_count, const Digest& digest) {
  Positions positions(digest, words.size());
  for (uint32_t i = 0; i < hash_count; ++i) {
    const uint64_t bit = positions.Next();
    std::atomic_ref(words[bit / 64]).fetch_or(uint64_t{1} << (bit % 64), std::memory_order_relaxed);
  }
}

Probe Check(std::span<const uint64_t> words, uint32_t hash_count, const Digest& digest) {
  Positions positions(digest, words.size());
  for (uint32_t i = 0; i < hash_count; ++i) {
    const uint64_t bit = positions.Next();
    if (((words[bit / 64] >> (bit % 64)) & 1) == 0) return Probe::kDefinitelyNot;
  }
  return Probe::kMaybe;
}

}  // namespace artifact_bloom::classic
