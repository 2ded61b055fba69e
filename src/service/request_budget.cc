#include "src/service/request_budget.h"

#include "src/digest/digest.h"
#include "src/util/log.h"

namespace artifact_bloom {

uint64_t RequestBudget::BytesToWaitWith(uint64_t digests) {
  // The digests, and a copy of them on the way to the database.
  constexpr uint64_t kBytesPerDigest = 2 * Digest::kSize;
  constexpr uint64_t kBytesPerCall = 8 << 10;
  return kBytesPerCall + (digests * kBytesPerDigest);
}

void RequestBudget::Refund::Give(RequestBudget& budget, uint64_t part) const {
  budget.used_bytes_ -= part;
  if (share != nullptr) *share -= part;
}

void RequestBudget::Shrink(Reservation& reservation, uint64_t bytes) {
  uint64_t& reserved = reservation.get_deleter().bytes;
  if (reservation == nullptr || reserved <= bytes) return;
  reservation.get_deleter().Give(*reservation, reserved - bytes);
  reserved = bytes;
}

StatusOr<RequestBudget::Reservation> RequestBudget::Reserve(uint64_t bytes,
                                                            const MemoryShare& share) {
  constexpr uint64_t kOrdinaryBytes = 256 << 10;
  const uint64_t limit = bytes <= kOrdinaryBytes ? bytes_ : bytes_ - (bytes_ / 4);
  if (bytes > limit) {
    return Because(Cause::kTooLarge,
                   ResourceExhausted("the request would take ", HumanBytes(bytes),
                                     " of memory, more than --max-request-bytes allows; split it"));
  }
  const uint64_t used_by_others = used_bytes_.fetch_add(bytes);
  const uint64_t used_by_caller = share == nullptr ? 0 : share->fetch_add(bytes);
  Reservation reservation(this, {bytes, share});
  if (used_by_caller > 0 && used_by_caller + bytes > limit / 2) {
    return Refuse("this token's requests have their share of the server's memory");
  }
  if (used_by_others + bytes > limit) {
    return Refuse("the server has no memory for more requests now");
  }
  return reservation;
}

Status RequestBudget::Refuse(std::string_view cause) {
  constexpr Duration kBetweenWarnings = 10s;
  const TimePoint now = Clock::Real().Now();
  if (TimePoint last = warned_at_;
      now - last >= kBetweenWarnings && warned_at_.compare_exchange_strong(last, now))
    LogWarning("refusing requests: ", cause, " (--max-request-bytes)");
  return ResourceExhausted(cause, " (--max-request-bytes); retry later");
}

Status RequestBudget::ReserveForReply(Reservation& reservation, uint64_t bytes,
                                      const MemoryShare& share) {
  // A small reply goes into the socket's buffer at once.
  if (bytes <= BytesToWaitWith(0)) return OkStatus();
  if (reservation != nullptr && bytes <= reservation.get_deleter().bytes) return OkStatus();
  reservation.reset();
  AB_ASSIGN_OR_RETURN(reservation, Reserve(bytes, share));
  return OkStatus();
}

}  // namespace artifact_bloom
