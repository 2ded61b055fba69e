#pragma once

#include <memory>
#include <span>

#include "src/catalog/change_log.h"
#include "src/exact/digest_file.h"
#include "src/exact/memory_image.h"
#include "src/exact/overlay.h"

namespace artifact_bloom {

// Exactly the digests that are live at one version of a catalog (invariant 4): a sorted image, in
// memory or in a digest file, and an overlay of the changes since. Immutable, and so thread-safe.
class ExactSet {
 public:
  ExactSet(std::shared_ptr<const MemoryImage> image, uint64_t version)
      : memory_(std::move(image)), version_(version), size_(memory_->size()) {}
  explicit ExactSet(std::shared_ptr<const DigestFile> file)
      : file_(std::move(file)),
        version_(file_->label().revision.version),
        size_(file_->label().digest_count) {}

  uint64_t size() const { return size_; }
  uint64_t overlay_size() const { return overlay_.size(); }
  uint64_t memory_bytes() const;
  // If not, Find and ForEach may wait for the disk, and fail with DATA_LOSS on a damaged file.
  bool is_in_memory() const { return memory_ != nullptr; }
  // Null if the image is in memory.
  const std::shared_ptr<const DigestFile>& file() const { return file_; }
  bool is_damaged() const { return file_ != nullptr && file_->is_damaged(); }

  // For each of `indices`, sets that element of `found` to 1 if the set has that element of
  // `digests`, and otherwise to 0. After an error those elements mean nothing.
  Status Find(std::span<const Digest> digests, std::span<const uint32_t> indices,
              std::span<uint8_t> found) const;
  Status ForEach(const BatchVisitor& visit) const;

  // The set after `changes`, which must start at its version. Null if they leave out the removals,
  // or do not add up to the catalog's size.
  std::shared_ptr<const ExactSet> With(const Changes& changes) const;

  // The same digests, with a share of the overlay merged into the image. It takes milliseconds, and
  // requires the image to be in memory.
  StatusOr<std::shared_ptr<const ExactSet>> Compacted() const;
  // This set with the changes that `later` has had since this version. `later` must come, by With
  // alone, from the set of which this one is the compaction.
  std::shared_ptr<const ExactSet> CaughtUpWith(const ExactSet& later) const;

 private:
  std::shared_ptr<const MemoryImage> memory_;
  std::shared_ptr<const DigestFile> file_;
  Overlay overlay_;
  uint64_t version_;
  uint64_t size_;
};

}  // namespace artifact_bloom
