#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <span>

#include "src/digest/digest.h"
#include "src/filter/bit_array.h"

namespace artifact_bloom {

// A range of a catalog's digests in ascending order, with a directory that leads to each of them.
// Immutable, and so thread-safe.
//
// The directory cuts the range of the digests' prefixes into equal slots, a little more than one
// for each digest, and gives the first place of each slot. It takes 1.33 bytes a digest.
class ImagePart {
 public:
  // The entries of the directory that share one line of the processor's cache.
  struct DirectoryLine {
    static constexpr size_t kSlots = 60;
    // The place of the first digest that belongs to this line or a later one.
    uint32_t first;
    // Each slot's first place, counted from `first`. It stops at 255, so it may be too low.
    std::array<uint8_t, kSlots> offsets;
  };
  struct Slot {
    const DirectoryLine* line;
    size_t index;

    // If the part has a digest of this slot, it is at this place or later, and before `end`.
    uint32_t first() const { return line->first + line->offsets[index]; }
    uint32_t end() const { return line[1].first; }
  };
  // This many copies of the last digest follow the part, so that a search needs no bounds check.
  static constexpr size_t kPadding = 3;

  // `sorted` must not be empty.
  static StatusOr<std::shared_ptr<const ImagePart>> Copy(std::span<const Digest> sorted);

  std::span<const Digest> digests() const { return digests_; }
  uint64_t memory_bytes() const { return memory_.bytes().size(); }

  // Reads neither the directory nor the digests. Any digest has a slot, in the range or not.
  Slot SlotOf(const Digest& digest) const {
    const __uint128_t position =
        static_cast<__uint128_t>(std::min(digest.Prefix() - lowest_prefix_, prefix_span_)) * scale_;
    const uint64_t fraction = static_cast<uint64_t>(position) >> 32;
    return {&directory_[static_cast<size_t>(position >> 64)],
            (fraction * DirectoryLine::kSlots) >> 32};
  }

 private:
  ImagePart(BitArray memory, std::span<const Digest> sorted, size_t line_count);

  BitArray memory_;
  // Both lie in `memory_`. The directory has one more line, which ends the last slot.
  std::span<DirectoryLine> directory_;
  std::span<const Digest> digests_;
  uint64_t lowest_prefix_;
  uint64_t prefix_span_;
  // Lines of the directory for each step of the prefix, in units of 2^-64.
  uint64_t scale_;
};

}  // namespace artifact_bloom
