#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "src/digest/digest.h"
#include "src/filter/spec.h"

namespace artifact_bloom {

// A sparse blocked filter of the digests added since a base filter was built. Immutable. It is
// small enough to stay in a processor's cache, and to be copied for each change.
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

// Makes each delta from the one before, and remembers the digests for folding. Not thread-safe.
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
