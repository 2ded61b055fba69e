#include "src/filter/bit_array.h"

#include <sys/mman.h>
#include <unistd.h>

namespace artifact_bloom {

namespace {

constexpr uint64_t kHugePageBytes = 2 << 20;

}  // namespace

StatusOr<BitArray> BitArray::Allocate(uint64_t bytes) {
  // A huge page must be aligned to its size, so a large array is cut out of a larger mapping.
  const uint64_t spare = bytes >= kHugePageBytes ? kHugePageBytes : 0;
  void* const mapping =
      mmap(nullptr, bytes + spare, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED)
    return ResourceExhausted("the system refused ", HumanBytes(bytes), " of memory");
  if (spare == 0) return BitArray(mapping, bytes);
  const uint64_t before = -reinterpret_cast<uintptr_t>(mapping) % kHugePageBytes;
  uint8_t* const memory = static_cast<uint8_t*>(mapping) + before;
  const auto page_bytes = static_cast<uint64_t>(getpagesize());
  if (before > 0) munmap(mapping, before);
  munmap(memory + bytes + (-bytes % page_bytes), spare - before);
  madvise(memory, bytes, MADV_HUGEPAGE);
  return BitArray(memory, bytes);
}

void BitArray::Discard(uint64_t bytes) {
  madvise(memory_.get(), bytes - (bytes % kHugePageBytes), MADV_DONTNEED);
}

void BitArray::Unmap::operator()(void* memory) const { munmap(memory, size); }

uint64_t BitArray::CountSetBits() const {
  // Bit-parallel sums that the compiler vectorises; baseline x86-64 has no popcount instruction.
  uint64_t count = 0;
  for (uint64_t word : As<uint64_t>()) {
    word -= (word >> 1) & 0x5555555555555555;
    word = (word & 0x3333333333333333) + ((word >> 2) & 0x3333333333333333);
    word = (word + (word >> 4)) & 0x0f0f0f0f0f0f0f0f;
    count += (word * 0x0101010101010101) >> 56;
  }
  return count;
}

}  // namespace artifact_bloom
