#pragma once

#include <span>

#include "src/digest/digest.h"

namespace artifact_bloom {

// Where a collector's listings go. It is called from one thread at a time.
class ListingSink {
 public:
  // As Listing in collection.proto.
  enum class Kind : uint8_t { kReferenced, kStored, kProtected };

  virtual ~ListingSink() = default;
  virtual Status Add(Kind kind, std::span<const Digest> digests) = 0;
  // Adds references, and returns whether the catalog or its records know any of them.
  virtual StatusOr<bool> AddAndRecognise(std::span<const Digest> references) = 0;
};

}  // namespace artifact_bloom
