#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>

#include "src/digest/digest.h"

// The parts of a known set. A digest's hash chooses a shard by its top bits, a bucket by bits 16 to
// 47, and a tag by the low 16.
namespace artifact_bloom::known {

uint64_t Hash(const Digest& digest, uint64_t seed);

// Zeroed memory, aligned to a cache line. Large pieces go back to the system when they are freed,
// and ask for huge pages, since a probe otherwise misses the TLB as well as the cache.
std::shared_ptr<uint8_t> Allocate(size_t bytes);

struct Entry {
  uint64_t hash;
  Digest digest;
};

// A hash table that is filled once, and then only read. The digests lie end to end. Each bucket is
// one cache line, with a 16-bit tag for each of its 14 or so digests, so finding a member misses
// the cache twice: for the bucket and for the digest.
class Table {
 public:
  struct alignas(64) Bucket {
    static constexpr uint32_t kTags = 27;

    // The tags of the bucket's first digests. One bucket in 1,500 has more digests than tags, and
    // the rest are compared one by one.
    std::array<uint16_t, kTags> tags;
    uint16_t count;
    uint32_t first;
  };
  static constexpr uint32_t kNowhere = ~uint32_t{0};

  explicit Table(size_t size);
  // Once, with as many entries as the table's size.
  void Fill(std::span<const Entry> entries);

  size_t size() const { return size_; }
  size_t bytes() const { return (bucket_count_ * sizeof(Bucket)) + (size_ * sizeof(Digest)); }
  std::span<const Bucket> buckets() const { return {first_bucket(), bucket_count_}; }
  const Digest& at(const Bucket& bucket, uint32_t slot) const {
    return first_digest()[bucket.first + slot];
  }

  const Bucket& BucketFor(uint64_t hash) const { return first_bucket()[BucketIndex(hash)]; }
  // A bit for each tagged slot that may hold a digest of this hash.
  static uint32_t Candidates(const Bucket& bucket, uint64_t hash);
  // The digest's slot in its bucket, or kNowhere.
  uint32_t Find(const Bucket& bucket, uint32_t candidates, const Digest& digest) const;
  bool Contains(uint64_t hash, const Digest& digest) const {
    const Bucket& bucket = BucketFor(hash);
    return Find(bucket, Candidates(bucket, hash), digest) != kNowhere;
  }

 private:
  size_t BucketIndex(uint64_t hash) const {
    return (static_cast<uint32_t>(hash >> 16) * bucket_count_) >> 32;
  }
  Bucket* first_bucket() const { return reinterpret_cast<Bucket*>(memory_.get()); }
  Digest* first_digest() const { return reinterpret_cast<Digest*>(first_bucket() + bucket_count_); }

  uint64_t size_;
  uint64_t bucket_count_;
  std::shared_ptr<uint8_t> memory_;
};

}  // namespace artifact_bloom::known
