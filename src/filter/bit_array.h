#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <span>

#include "src/util/status.h"

namespace artifact_bloom {

static_assert(std::endian::native == std::endian::little, "words are saved as they lie in memory");

// Zeroed, page-aligned memory that goes back to the system when it is freed. Large arrays ask for
// huge pages, since a probe otherwise misses the TLB as well as the cache.
class BitArray {
 public:
  // `bytes` is a positive multiple of 8.
  static StatusOr<BitArray> Allocate(uint64_t bytes);

  std::span<uint8_t> bytes() { return View<uint8_t>(); }
  std::span<const uint8_t> bytes() const { return View<const uint8_t>(); }

  template <typename T>
  std::span<T> As() {
    return View<T>();
  }
  template <typename T>
  std::span<const T> As() const {
    return View<const T>();
  }

  uint64_t CountSetBits() const;
  // Gives the huge pages that lie wholly within the first `bytes` back to the system, which zeroes
  // them.
  void Discard(uint64_t bytes);

 private:
  struct Unmap {
    size_t size;
    void operator()(void* memory) const;
  };

  BitArray(void* memory, size_t size) : memory_(memory, Unmap{size}) {}

  template <typename T>
  std::span<T> View() const {
    return {static_cast<T*>(memory_.get()), memory_.get_deleter().size / sizeof(T)};
  }

  std::unique_ptr<void, Unmap> memory_;
};

}  // namespace artifact_bloom
