#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "src/digest/digest.h"

namespace artifact_bloom {

// The digests that were added to a catalog, or removed from it, since an image was made. Immutable,
// and so thread-safe.
//
// It is a few sorted runs, of which each is less than half as long as the one before. So a write
// mostly copies a short run, and shares the others with the overlay before it.
class Overlay {
 public:
  struct Entry {
    Digest digest;
    // The catalog's version when the entry was made.
    uint64_t version : 63;
    bool is_member : 1;
  };

  // Counts a digest once for each run that has it.
  uint64_t size() const { return size_; }
  uint64_t memory_bytes() const;

  // The entries must be sorted and distinct. They overrule those that this overlay has.
  Overlay With(std::vector<Entry> entries) const;
  // The newest entry of each digest, in ascending order, leaving out those made before `version`.
  std::vector<Entry> EntriesFrom(uint64_t version) const;

  // For each of `indices` whose digest has an entry, sets that element of `found` as the entry
  // says.
  void Overrule(std::span<const Digest> digests, std::span<const uint32_t> indices,
                std::span<uint8_t> found) const;

 private:
  class Marks;
  struct Run {
    std::vector<Entry> entries;
    uint64_t newest_version;
  };

  // The oldest comes first.
  std::vector<std::shared_ptr<const Run>> runs_;
  std::shared_ptr<Marks> marks_;
  uint64_t size_ = 0;
};

// Writes `sorted` to `target`, with those of the sorted `changes` applied that are not above its
// last digest, or with all of them if it is empty. It takes these off `changes`, and returns the
// end of what it wrote.
Digest* MergeChanges(std::span<const Digest> sorted, std::span<const Overlay::Entry>& changes,
                     Digest* target);

}  // namespace artifact_bloom
