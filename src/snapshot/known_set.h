#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "src/snapshot/known_shard.h"

namespace artifact_bloom {

// An exact set of whole digests, under a hash that no client can predict. Immutable. A changed set
// shares all shards with the one before but those that the change touches.
class KnownSet {
 public:
  // With what eviction keeps about it, a set takes no more than this.
  static constexpr uint64_t kFixedBytes = 1024;
  static constexpr uint64_t kBytesPerDigest = 40;

  // Where eviction goes on from.
  struct Hand {
    size_t shard = 0;
    size_t bucket = 0;
  };

  // An empty one.
  KnownSet();

  uint64_t size() const { return size_; }
  uint64_t bytes() const;

  // `places` are indices into `digests`. Takes those of members out of it, and keeps the others in
  // order. With `marks_use`, eviction will pass over those members once.
  void DropMembers(std::span<const Digest> digests, std::vector<uint32_t>& places,
                   bool marks_use) const;
  bool Contains(const Digest& digest) const;

  // A digest in both lists is a member afterwards.
  KnownSet With(std::span<const Digest> added, std::span<const Digest> removed) const;

  // Up to `count` distinct members, preferably ones that no request has found since the hand last
  // passed them.
  std::vector<Digest> ChooseVictims(size_t count, Hand& hand) const;
  // Quickly, without regard to use: the set without as many shards as fit within `count` members.
  KnownSet WithoutShards(uint64_t count) const;

 private:
  friend class KnownSetBuilder;

  size_t ShardIndex(uint64_t hash) const { return ((hash >> 48) * shards_.size()) >> 16; }

  uint64_t seed_;
  uint64_t size_ = 0;
  std::vector<std::shared_ptr<const known::Shard>> shards_;
};

// Makes a set in little more memory than the set takes.
class KnownSetBuilder {
 public:
  // Digests well beyond the expected number may be left out.
  explicit KnownSetBuilder(uint64_t expected);

  // Thread-safe. No digest is added twice.
  void Add(std::span<const Digest> digests);
  KnownSet Finish() &&;

 private:
  struct Pile {
    std::shared_ptr<uint8_t> memory;
    size_t size = 0;

    Digest* digests() const { return reinterpret_cast<Digest*>(memory.get()); }
  };

  KnownSet set_;
  size_t pile_capacity_;
  std::mutex mutex_;
  // One for each shard.
  std::vector<Pile> piles_;
};

}  // namespace artifact_bloom
