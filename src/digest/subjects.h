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

// What one request asks about, as the request spells it: packed bytes, texts or text keys. They
// become digests only once the catalog is known, which has the hash function and the normalization
// of keys. Not thread-safe.
class Subjects {
 public:
  // What a request says about its packed bytes. Whatever it leaves out is as in the catalog.
  struct Packing {
    std::optional<Algorithm> algorithm;
    size_t digest_size = 0;
  };

  Subjects() = default;

  // Each checks the batch limit.
  static StatusOr<Subjects> FromPacked(std::string packed, Packing packing = {std::nullopt, 0});
  static StatusOr<Subjects> FromTexts(std::vector<std::string> texts);
  static StatusOr<Subjects> FromKeys(std::vector<Key> keys);
  // For digests that have been read already, as AsPacked gives them. Those of the keys follow them.
  static StatusOr<Subjects> FromDigests(std::string packed, Algorithm algorithm,
                                        std::vector<Key> keys = {});

  // Turns all into digests of a catalog, or names the index of the first that is none.
  Status Resolve(Algorithm algorithm, KeyNormalization normalization);
  // These two require Resolve().
  std::span<const Digest> digests() const { return AsDigests(digests_); }
  void Append(const Subjects& more) { digests_ += more.digests_; }

  // Whether there are keys that Resolve has not turned into digests yet.
  bool has_keys() const { return !keys_.empty(); }
  // Until they are resolved, packed bytes are counted as digests of `algorithm`.
  size_t size(Algorithm algorithm = kSha256) const;
  // The memory held, in units of one digest.
  size_t weight() const;

 private:
  Status ResolvePacked(Algorithm algorithm);

  std::string digests_;
  std::string packed_;
  Packing packing_;
  std::vector<std::string> texts_;
  std::vector<Key> keys_;
};

Status CheckBatchSize(size_t size);
// For a reader that stopped counting at the limit.
Status BatchIsTooLarge();

}  // namespace artifact_bloom
