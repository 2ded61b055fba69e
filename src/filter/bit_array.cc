#include "src/filter/bit_array.h"

#include <sys/mman.h>

namespace artifact_bloom {

StatusOr<BitArray> BitArray::Allocate(uint64_t bytes) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    return ResourceExhausted("filter too large: the system refused ", HumanBytes(bytes));
  }
  constexpr uint64_t kHugePageBytes = 2 << 20;
  if (bytes >= kHugePageBytes) madvise(memory, bytes, MADV_HUGEPAGE);
  return BitArray(memory, bytes);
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
