#include "src/serving/poller.h"

#include <utility>

namespace artifact_bloom {

void Poller::Start(std::function<void(const Poll&)> deliver) {
  thread_ = std::jthread([this, deliver = std::move(deliver)](const std::stop_token& stop) {
    while (std::optional<Poll> poll = AwaitTurn(stop)) {
      poll->heads = source_.ReadHeads(poll->names);
      deliver(*poll);
      // Callers must not turn an outage into a storm of connection attempts.
      if (!poll->heads.ok()) SleepFor(20ms, stop);
    }
  });
}

uint64_t Poller::Request(const std::string& catalog) {
  const std::lock_guard lock(mutex_);
  if (names_.insert(catalog).second) requested_.notify_one();
  return next_sequence_;
}

uint64_t Poller::RequestAll() {
  const std::lock_guard lock(mutex_);
  all_due_at_ = kLongAgo;
  requested_.notify_one();
  return next_sequence_;
}

std::optional<Poll> Poller::AwaitTurn(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  requested_.wait_until(lock, stop, TimePoint(all_due_at_),
                        [&] { return !names_.empty() || all_due_at_ == kLongAgo; });
  if (stop.stop_requested()) return std::nullopt;
  Poll poll{.mark = {next_sequence_++, clock_.Now()}};
  if (const TimePoint now = Clock::Real().Now(); now >= all_due_at_) {
    all_due_at_ = now + interval_;
  } else {
    poll.names.emplace(names_.begin(), names_.end());
  }
  names_.clear();
  return poll;
}

}  // namespace artifact_bloom
