#include "src/refresh/poller.h"

#include <algorithm>
#include <utility>

namespace artifact_bloom {

void Poller::Start(std::function<bool(Poll)> run) {
  thread_ = std::jthread([this, run = std::move(run)](const std::stop_token& stop) {
    // Callers must not turn an outage into a storm of connection attempts.
    constexpr Duration kPauseAfterFailure = 20ms;
    while (std::optional<Poll> poll = AwaitTurn(stop)) {
      if (!run(*std::move(poll))) SleepFor(kPauseAfterFailure, stop);
    }
  });
}

uint64_t Poller::Request(const std::string& catalog) {
  const MutexLock lock(mutex_);
  has_other_requests_ = true;
  if (names_.insert(catalog).second) requested_.notify_one();
  return next_sequence_;
}

uint64_t Poller::RequestForReader(const std::string& catalog) {
  MutexLock lock(mutex_);
  awaited_.insert(catalog);
  const bool is_new = names_.insert(catalog).second;
  const uint64_t sequence = next_sequence_;
  const bool is_last_expected = ++readers_ == expected_readers_;
  lock.Unlock();
  if (is_new || is_last_expected) requested_.notify_one();
  return sequence;
}

void Poller::RequestAll() {
  const MutexLock lock(mutex_);
  all_due_at_ = kLongAgo;
  requested_.notify_one();
}

// Busy callers ask again as soon as they have their answer. If the next poll began at once, they
// would just miss it, and have to wait for two. So the poller waits for them, about as long as it
// takes to answer them.
void Poller::GatherReaders(MutexLock& lock, const std::stop_token& stop) {
  constexpr size_t kFewestWorthIt = 4;
  constexpr Duration kWaitPerReader = 25us;
  constexpr Duration kLongestWait = 500us;
  if (readers_ == 0 || expected_readers_ < kFewestWorthIt) return;
  requested_.wait_for(lock.native(), stop,
                      std::min<Duration>(expected_readers_ * kWaitPerReader, kLongestWait), [&] {
                        mutex_.AssertHeld();
                        return readers_ >= expected_readers_;
                      });
}

std::optional<Poll> Poller::AwaitTurn(const std::stop_token& stop) {
  MutexLock lock(mutex_);
  expected_readers_ = readers_of_last_poll_ + readers_;
  requested_.wait_until(lock.native(), stop, TimePoint(all_due_at_), [&] {
    mutex_.AssertHeld();
    return !names_.empty() || all_due_at_ == kLongAgo;
  });
  GatherReaders(lock, stop);
  if (stop.stop_requested()) return std::nullopt;
  readers_of_last_poll_ = std::exchange(readers_, 0);
  Poll poll{.start = {next_sequence_++, clock_.Now()}, .awaited = std::exchange(awaited_, {})};
  if (const TimePoint now = Clock::Real().Now(); now >= all_due_at_) {
    all_due_at_ = now + interval_;
    poll.requested.assign(names_.begin(), names_.end());
  } else {
    poll.names.emplace(names_.begin(), names_.end());
    poll.is_for_readers = !has_other_requests_;
  }
  has_other_requests_ = false;
  names_.clear();
  return poll;
}

}  // namespace artifact_bloom
