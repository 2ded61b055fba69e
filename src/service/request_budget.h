#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "src/access/token_table.h"
#include "src/util/status.h"

namespace artifact_bloom {

// For one request. It holds for a compressed one both as it was sent and as it inflates.
inline constexpr size_t kMaxMessageBytes = 16 << 20;

// Bounds the memory of all requests in progress, which is --max-request-bytes. A front end reserves
// what a request will take before it parses that request. Thread-safe.
class RequestBudget {
 private:
  struct Refund {
    uint64_t bytes;
    MemoryShare share;
    void operator()(RequestBudget* budget) const { Give(*budget, bytes); }
    void Give(RequestBudget& budget, uint64_t part) const;
  };

 public:
  // Gives its bytes back when it is destroyed.
  using Reservation = std::unique_ptr<RequestBudget, Refund>;

  explicit RequestBudget(uint64_t bytes) : bytes_(bytes) {}

  // Never waits: it fails with RESOURCE_EXHAUSTED if there is no room. Large requests may use only
  // three quarters of the budget, which leaves the rest to ordinary ones. A caller with a `share`
  // may use only half, unless this is its only request.
  StatusOr<Reservation> Reserve(uint64_t bytes, const MemoryShare& share = nullptr);
  // For a reply, which stays in memory until its client has read it. The request's reservation
  // stays as it is if it covers the reply, and otherwise gives way to a larger one.
  Status ReserveForReply(Reservation& reservation, uint64_t bytes, const MemoryShare& share);

  // Gives back what a reservation has beyond `bytes`.
  static void Shrink(Reservation& reservation, uint64_t bytes);

  // What a translated request takes while it waits.
  static uint64_t BytesToWaitWith(uint64_t digests);

  uint64_t bytes() const { return bytes_; }
  uint64_t used_bytes() const { return used_bytes_; }

 private:
  Status Refuse(std::string_view cause);

  const uint64_t bytes_;
  std::atomic<TimePoint> warned_at_ = kLongAgo;
  std::atomic<uint64_t> used_bytes_ = 0;
};

}  // namespace artifact_bloom
