#include "src/refresh/waiters.h"

#include <algorithm>
#include <iterator>

namespace artifact_bloom {

void Waiters::Add(std::vector<Waiter> arrived) {
  std::ranges::move(arrived, std::back_inserter(waiters_));
}

void Waiters::ReleaseThrough(uint64_t sequence, const LatestSnapshot& result) {
  std::erase_if(waiters_, [&](const Waiter& waiter) {
    if (waiter.sequence > sequence) return false;
    waiter.done(result);
    return true;
  });
}

void Waiters::ReleaseTimedOut(TimePoint now, const std::function<Status()>& timeout) {
  std::erase_if(waiters_, [&](const Waiter& waiter) {
    Status gone = waiter.limits.Check(now);
    if (gone.ok() && now >= waiter.give_up_at) gone = timeout();
    if (!gone.ok()) waiter.done(gone);
    return !gone.ok();
  });
}

}  // namespace artifact_bloom
