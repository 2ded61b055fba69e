#pragma once

#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "src/digest/digest.h"
#include "src/digest/key.h"

namespace artifact_bloom {

inline constexpr size_t kMaxBatchSize = 100'000;

// What one request asks about: digests, text keys, or both. A key becomes a digest by hashing,
// which has to wait until the catalog, and so its normalization, is known. Not thread-safe.
class Subjects {
 public:
  Subjects() = default;

  // Each checks the batch limit, and names the index of a bad item.
  static StatusOr<Subjects> FromPacked(std::string packed);
  static StatusOr<Subjects> FromTexts(std::span<const std::string_view> texts);
  static StatusOr<Subjects> FromKeys(std::vector<Key> keys);
  // The digests of the keys come after the others.
  static StatusOr<Subjects> FromPackedAndKeys(std::string packed, std::vector<Key> keys);
  static Subjects Of(const Digest& digest);

  Status HashKeys(KeyNormalization normalization);
  // Requires HashKeys() if there are keys.
  std::span<const Digest> digests() const { return AsDigests(packed_); }

  // Whether there are keys that HashKeys has not turned into digests yet.
  bool has_keys() const { return !keys_.empty(); }
  size_t size() const { return keys_.size() + digests().size(); }
  // The memory held, in units of one digest.
  size_t weight() const;

 private:
  std::string packed_;
  std::vector<Key> keys_;
};

Status CheckBatchSize(size_t size);
// For a reader that stopped counting at the limit.
Status BatchIsTooLarge();

}  // namespace artifact_bloom
