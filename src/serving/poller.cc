#include "src/serving/poller.h"

#include <utility>

namespace artifact_bloom {

void Poller::Start(std::function<bool(const Poll&)> run) {
  thread_ = std::jthread([this, run = std::move(run)](const std::stop_token& stop) {
    // Callers must not turn an outage into a storm of connection attempts.
    constexpr Duration kPauseAfterFailure = 20ms;
    while (const std::optional<Poll> poll = AwaitTurn(stop)) {
      if (!run(*poll)) SleepFor(kPauseAfterFailure, stop);
    }
  });
}

uint64_t Poller::Request(const std::string& catalog) {
  const std::lock_guard lock(mutex_);
  if (names_.insert(catalog).second) requested_.notify_one();
  return next_sequence_;
}

uint64_t Poller::RequestForReader(const std::string& catalog) {
  std::unique_lock lock(mutex_);
  awaited_.insert(catalog);
  const bool is_new = names_.insert(catalog).second;
  const uint64_t sequence = next_sequence_;
  lock.unlock();
  if (is_new) requested_.notify_one();
  return sequence;
}

void Poller::RequestAll() {
  const std::lock_guard lock(mutex_);
  all_due_at_ = kLongAgo;
  requested_.notify_one();
}

std::optional<Poll> Poller::AwaitTurn(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  requested_.wait_until(lock, stop, TimePoint(all_due_at_),
                        [&] { return !names_.empty() || all_due_at_ == kLongAgo; });
  if (stop.stop_requested()) return std::nullopt;
  Poll poll{.mark = {next_sequence_++, clock_.Now()}, .awaited = std::exchange(awaited_, {})};
  if (const TimePoint now = Clock::Real().Now(); now >= all_due_at_) {
    all_due_at_ = now + interval_;
  } else {
    poll.names.emplace(names_.begin(), names_.end());
  }
  names_.clear();
  return poll;
}

}  // namespace artifact_bloom
