#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <span>
#include <vector>

#include "src/exact/batches.h"
#include "src/exact/image_part.h"
#include "src/exact/overlay.h"

namespace artifact_bloom {

// A catalog's digests in ascending order, in memory. They are kept in a few dozen parts, so that
// changes can be merged into one part at a time, with no memory for a second image. Immutable, and
// so thread-safe.
class MemoryImage {
 public:
  // A smaller part would get no huge pages, and a search in it would miss the TLB too.
  static constexpr size_t kLeastPartSize = 128 << 10;

  // Gathers digests in any order. It needs hardly more memory than the image will.
  class Builder {
   public:
    static StatusOr<std::unique_ptr<Builder>> Create(uint64_t count,
                                                     size_t least_part_size = kLeastPartSize);

    // Thread-safe.
    void Add(std::span<const Digest> digests);
    // Fails unless the digests are distinct, and as many as was announced.
    StatusOr<std::shared_ptr<const MemoryImage>> Finish() &&;

   private:
    Builder(BitArray memory, uint64_t count, size_t least_part_size)
        : memory_(std::move(memory)), count_(count), least_part_size_(least_part_size) {}

    BitArray memory_;
    const uint64_t count_;
    const size_t least_part_size_;
    std::atomic<uint64_t> added_ = 0;
  };

  uint64_t size() const { return size_; }
  uint64_t memory_bytes() const { return memory_bytes_; }

  // For each of `indices`, sets that element of `found` to whether the image has that digest.
  void Find(std::span<const Digest> digests, std::span<const uint32_t> indices,
            std::span<uint8_t> found) const;
  Status ForEach(const BatchVisitor& visit) const;

  // Returns an image in which the part with the most of `changes` has them merged in, and erases
  // those from `changes`. They must be sorted. All other parts are shared with this image.
  StatusOr<std::shared_ptr<const MemoryImage>> WithOnePartMerged(
      std::vector<Overlay::Entry>& changes) const;

 private:
  using Parts = std::vector<std::shared_ptr<const ImagePart>>;
  static constexpr int kLeadingBits = 10;

  MemoryImage(Parts parts, size_t least_part_size);

  const ImagePart& PartOf(const Digest& digest) const;

  const Parts parts_;
  const size_t least_part_size_;
  uint64_t size_ = 0;
  uint64_t memory_bytes_ = 0;
  // The first digest of each part but the first.
  std::vector<Digest> boundaries_;
  // For each value of a digest's leading bits, how many boundaries have lower ones. It is empty if
  // there are no boundaries.
  std::vector<uint16_t> boundaries_below_;
};

}  // namespace artifact_bloom
