#include "src/service/request_budget.h"

#include "src/digest/digest.h"

namespace artifact_bloom {

uint64_t RequestBudget::BytesToWaitWith(uint64_t digests) {
  // The digests, and a copy of them on the way to the database.
  constexpr uint64_t kBytesPerDigest = 2 * Digest::kSize;
  constexpr uint64_t kBytesPerCall = 8 << 10;
  return kBytesPerCall + (digests * kBytesPerDigest);
}

void RequestBudget::Shrink(Reservation& reservation, uint64_t bytes) {
  uint64_t& reserved = reservation.get_deleter().bytes;
  if (reservation == nullptr || reserved <= bytes) return;
  reservation->used_bytes_ -= reserved - bytes;
  reserved = bytes;
}

StatusOr<RequestBudget::Reservation> RequestBudget::Reserve(uint64_t bytes) {
  constexpr uint64_t kOrdinaryBytes = 256 << 10;
  const uint64_t limit = bytes <= kOrdinaryBytes ? bytes_ : bytes_ - (bytes_ / 4);
  if (bytes > limit) {
    return Because(Cause::kTooLarge,
                   ResourceExhausted("the request would take ", HumanBytes(bytes),
                                     " of memory, more than --max-request-bytes allows; split it"));
  }
  const uint64_t used_by_others = used_bytes_.fetch_add(bytes);
  Reservation reservation(this, {bytes});
  if (used_by_others + bytes > limit) {
    return ResourceExhausted(
        "the server has no memory for more requests now (--max-request-bytes); retry later");
  }
  return reservation;
}

}  // namespace artifact_bloom
