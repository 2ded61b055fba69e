#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "src/digest/digest.h"
#include "src/filter/spec.h"

namespace artifact_bloom {

// A small second Bloom filter, for the digests that were added since a snapshot's base filter was
// built. Copying the base for each write would be too slow, but this one fits a processor's cache.
// Immutable, and so thread-safe.
class Delta {
 public:
  // Turns the probe of each digest that may be in the delta into a maybe.
  void Check(std::span<const Digest> digests, std::span<Probe> probes) const;

  uint64_t size() const { return size_; }
  double modelled_fpp() const;

 private:
  friend class DeltaWriter;
  struct Blocks;

  std::shared_ptr<const Blocks> blocks_;
  uint64_t seed_ = 0;
  uint64_t size_ = 0;
};

// Makes each delta from the one before. It also keeps the digests themselves, so that a compaction
// can add them to a copy of the base filter. Not thread-safe.
class DeltaWriter {
 public:
  void Add(std::span<const Digest> digests);

  const Delta& delta() const { return delta_; }
  std::span<const Digest> digests() const { return digests_; }

 private:
  Delta delta_;
  std::vector<Digest> digests_;
};

}  // namespace artifact_bloom
