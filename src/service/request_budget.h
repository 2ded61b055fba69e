#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "src/util/status.h"

namespace artifact_bloom {

// For one request. It holds for a compressed one both as it was sent and as it inflates.
inline constexpr size_t kMaxMessageBytes = 16 << 20;

// The memory that all requests in progress may take together. Thread-safe.
class RequestBudget {
 private:
  struct Refund {
    uint64_t bytes;
    void operator()(RequestBudget* budget) const { budget->used_bytes_ -= bytes; }
  };

 public:
  // Gives its bytes back when it is destroyed.
  using Reservation = std::unique_ptr<RequestBudget, Refund>;

  explicit RequestBudget(uint64_t bytes) : bytes_(bytes) {}

  // Fails at once with RESOURCE_EXHAUSTED. Large requests leave a quarter for ordinary ones.
  StatusOr<Reservation> Reserve(uint64_t bytes);

  // Gives back what a reservation has beyond `bytes`.
  static void Shrink(Reservation& reservation, uint64_t bytes);

  // What a translated request takes while it waits.
  static uint64_t BytesToWaitWith(uint64_t digests);

  uint64_t bytes() const { return bytes_; }
  uint64_t used_bytes() const { return used_bytes_; }

 private:
  const uint64_t bytes_;
  std::atomic<uint64_t> used_bytes_ = 0;
};

}  // namespace artifact_bloom
