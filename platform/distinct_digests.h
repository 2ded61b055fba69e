#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "platform/file.h"
#include "src/digest/digest.h"

namespace artifact_bloom {

// Removes repeats from more digests than fit in memory, by spreading them over unnamed temporary
// files and sorting one at a time. Not thread-safe.
class DistinctDigests {
 public:
  Status Add(const Digest& digest);
  // Visits each distinct digest once, in batches. May be called again.
  Status ForEach(const std::function<Status(std::span<const Digest>)>& visit) const;

 private:
  struct Partition {
    std::vector<Digest> buffer;
    File file;
    size_t spilled = 0;
  };

  std::array<Partition, 256> partitions_;
};

}  // namespace artifact_bloom
