#include "src/snapshot/known_table.h"

#include <sys/mman.h>

#include <bit>
#include <cstring>
#include <new>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "src/filter/blocked.h"

namespace artifact_bloom::known {

static_assert(sizeof(Table::Bucket) == 64);

uint64_t Hash(const Digest& digest, uint64_t seed) { return blocked::Hash(digest, seed); }

std::shared_ptr<uint8_t> Allocate(size_t bytes) {
  // Below this, rounding up to whole pages would cost more than half a byte a digest.
  constexpr size_t kLeastMapped = 256 << 10;
  if (bytes >= kLeastMapped) {
    void* mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped != MAP_FAILED) {
      // Neighbouring pieces share huge pages.
      madvise(mapped, bytes, MADV_HUGEPAGE);
      return {static_cast<uint8_t*>(mapped), [bytes](uint8_t* memory) { munmap(memory, bytes); }};
    }
  }
  static constexpr std::align_val_t kCacheLine{64};
  return {static_cast<uint8_t*>(std::memset(::operator new(bytes, kCacheLine), 0, bytes)),
          [](uint8_t* memory) { ::operator delete(memory, kCacheLine); }};
}

Table::Table(size_t size)
    : size_(size),
      bucket_count_((size / (Bucket::kTags / 2 + 1)) + 1),
      memory_(Allocate(bytes())) {}

void Table::Fill(std::span<const Entry> entries) {
  const std::span all(first_bucket(), bucket_count_);
  for (const Entry& entry : entries) ++all[BucketIndex(entry.hash)].count;
  uint32_t first = 0;
  for (Bucket& bucket : all) {
    bucket.first = first;
    first += std::exchange(bucket.count, 0);
  }
  for (const Entry& entry : entries) {
    Bucket& bucket = all[BucketIndex(entry.hash)];
    const uint32_t slot = bucket.count++;
    first_digest()[bucket.first + slot] = entry.digest;
    if (slot < Bucket::kTags) bucket.tags[slot] = static_cast<uint16_t>(entry.hash);
  }
}

uint32_t Table::Candidates(const Bucket& bucket, uint64_t hash) {
  const uint32_t tagged = std::min<uint32_t>(bucket.count, Bucket::kTags);
  uint32_t matches = 0;
#ifdef __x86_64__
  // SSE2, which every x86-64 has. The last load overlaps the one before, to stay within the tags.
  const __m128i tag = _mm_set1_epi16(static_cast<int16_t>(hash));
  const auto equal = [&](size_t slot) {
    return _mm_cmpeq_epi16(_mm_loadu_si128(reinterpret_cast<const __m128i*>(&bucket.tags[slot])),
                           tag);
  };
  constexpr size_t kLastEight = Bucket::kTags - 8;
  const uint32_t high = _mm_movemask_epi8(_mm_packs_epi16(equal(16), equal(kLastEight)));
  matches = _mm_movemask_epi8(_mm_packs_epi16(equal(0), equal(8))) | ((high & 0xff) << 16) |
            ((high >> 8) << kLastEight);
#else
  for (uint32_t slot = 0; slot < tagged; ++slot) {
    if (bucket.tags[slot] == static_cast<uint16_t>(hash)) matches |= 1U << slot;
  }
#endif
  return matches & ((1U << tagged) - 1);
}

uint32_t Table::Find(const Bucket& bucket, uint32_t candidates, const Digest& digest) const {
  for (; candidates != 0; candidates &= candidates - 1) {
    const uint32_t slot = std::countr_zero(candidates);
    if (at(bucket, slot) == digest) return slot;
  }
  for (uint32_t slot = Bucket::kTags; slot < bucket.count; ++slot) {
    if (at(bucket, slot) == digest) return slot;
  }
  return kNowhere;
}

}  // namespace artifact_bloom::known
