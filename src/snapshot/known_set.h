#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "src/snapshot/known_shard.h"
#include "src/util/mutex.h"

namespace artifact_bloom {

// An exact set of whole digests in memory, which lets a server say "present" without a query. It is
// a hash table in shards, under a hash that no client can predict. Immutable, and so thread-safe: a
// change makes a new set, which shares all shards with the old one but those that the change
// touches.
class KnownSet {
 public:
  // A set takes at most this much memory, including what KnownSetWriter keeps about it.
  static constexpr uint64_t kFixedBytes = 1024;
  static constexpr uint64_t kBytesPerDigest = 40;

  // Where the next search for members to evict begins.
  struct ClockHand {
    size_t shard = 0;
    size_t bucket = 0;
  };

  // Makes an empty set.
  KnownSet();

  uint64_t size() const { return size_; }
  uint64_t bytes() const;

  // `indices` point into `digests`. Removes those that point to a member, and keeps the others in
  // order.
  void DropMembers(std::span<const Digest> digests, std::vector<uint32_t>& indices) const;
  bool Contains(const Digest& digest) const;
  std::vector<Digest> SortedMembers() const;

  // A digest in both lists is a member afterwards.
  KnownSet With(std::span<const Digest> added, std::span<const Digest> removed) const;

  // Up to `count` distinct members to evict. They are the next ones in the order of their hashes,
  // which is as good as a random choice.
  std::vector<Digest> ChooseVictims(size_t count, ClockHand& hand) const;
  // A quick way to evict many: the set without as many shards as fit within `count` members.
  KnownSet WithoutShards(uint64_t count) const;

 private:
  friend class KnownSetBuilder;

  size_t ShardIndex(uint64_t hash) const { return ((hash >> 48) * shards_.size()) >> 16; }

  uint64_t seed_;
  uint64_t size_ = 0;
  std::vector<std::shared_ptr<const known::Shard>> shards_;
};

// Makes a large set from a scan, in little more memory than the finished set takes.
class KnownSetBuilder {
 public:
  // Digests well beyond the expected number may be left out.
  explicit KnownSetBuilder(uint64_t expected);

  // Thread-safe. No digest is added twice.
  void Add(std::span<const Digest> digests);
  KnownSet Finish() &&;

 private:
  struct Bin {
    std::shared_ptr<uint8_t> memory;
    size_t size = 0;

    Digest* digests() const { return reinterpret_cast<Digest*>(memory.get()); }
  };

  KnownSet set_;
  size_t bin_capacity_;
  Mutex mutex_;
  // One for each shard.
  std::vector<Bin> bins_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace artifact_bloom
