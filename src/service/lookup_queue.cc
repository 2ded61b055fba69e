#include "src/service/lookup_queue.h"

#include <algorithm>
#include <atomic>
#include <utility>

namespace artifact_bloom {

LookupQueue::LookupQueue(ExactRepository& repository, const Clock& clock, size_t workers)
    : repository_(repository), clock_(clock) {
  for (size_t i = 0; i < workers; ++i) workers_.emplace_back([this] { Work(); });
}

LookupQueue::~LookupQueue() {
  {
    const std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  submitted_.notify_all();
  workers_.clear();
}

void LookupQueue::Submit(Lookup lookup) {
  std::unique_lock lock(mutex_);
  if (waiting_.empty()) gather_until_ = Clock::Real().Now() + kLongestGathering;
  waiting_digests_ += lookup.digests.size();
  waiting_.push_back(std::move(lookup));
  if (has_timekeeper_ && ShouldGather()) return;
  lock.unlock();
  submitted_.notify_one();
}

size_t LookupQueue::depth() const {
  const std::lock_guard lock(mutex_);
  return waiting_.size();
}

// While one small query runs, a few more digests are better kept for the next than sent alone. The
// caller holds the mutex.
bool LookupQueue::ShouldGather() const {
  return small_queries_ > 0 && waiting_digests_ < kSmallQuery && !is_stopping_ &&
         Clock::Real().Now() < gather_until_;
}

void LookupQueue::Work() {
  std::unique_lock lock(mutex_);
  while (!is_stopping_ || !waiting_.empty()) {
    const bool gathers = ShouldGather();
    if (waiting_.empty() || (gathers && has_timekeeper_)) {
      submitted_.wait(lock);
    } else if (gathers) {
      has_timekeeper_ = true;
      submitted_.wait_until(lock, TimePoint(gather_until_));
      has_timekeeper_ = false;
    } else {
      const size_t digests_before = waiting_digests_;
      std::list<Lookup> lookups = TakeMergeable();
      const size_t small = digests_before - waiting_digests_ < kSmallQuery ? 1 : 0;
      small_queries_ += small;
      if (!waiting_.empty()) submitted_.notify_one();
      lock.unlock();
      Run(std::move(lookups));
      lock.lock();
      small_queries_ -= small;
    }
  }
}

// The caller holds the mutex.
std::list<LookupQueue::Lookup> LookupQueue::TakeMergeable() {
  // Past this size a round trip costs nothing beside the probes, and merging only adds latency.
  constexpr size_t kMergeLimit = 1024;
  std::list<Lookup> taken;
  taken.splice(taken.end(), waiting_, waiting_.begin());
  size_t size = taken.front().digests.size();
  for (auto next = waiting_.begin(); next != waiting_.end() && size < kMergeLimit;) {
    const auto candidate = next++;
    if (size + candidate->digests.size() <= kMergeLimit && candidate->pin == taken.front().pin) {
      size += candidate->digests.size();
      taken.splice(taken.end(), waiting_, candidate);
    }
  }
  waiting_digests_ -= size;
  return taken;
}

void LookupQueue::Run(std::list<Lookup> lookups) {
  const TimePoint now = clock_.Now();
  lookups.remove_if([&](const Lookup& lookup) {
    const Status gone = lookup.limits.Check(now);
    if (!gone.ok()) lookup.done(gone);
    return !gone.ok();
  });
  if (lookups.empty()) return;

  // The query goes on for as long as any of its callers wants it.
  std::stop_source stop;
  std::atomic<size_t> callers = lookups.size();
  const auto leave = [&] {
    if (--callers == 0) stop.request_stop();
  };
  std::list<std::stop_callback<decltype(leave)>> departures;
  CallLimits limits{now, stop.get_token()};
  std::vector<Digest> digests;
  for (const Lookup& lookup : lookups) {
    departures.emplace_back(lookup.limits.stop, leave);
    limits.deadline = std::max(limits.deadline, lookup.limits.deadline);
    digests.insert(digests.end(), lookup.digests.begin(), lookup.digests.end());
  }
  const StatusOr<Answers> answers = repository_.Lookup(lookups.front().pin, digests, limits);
  departures.clear();

  size_t offset = 0;
  for (const Lookup& lookup : lookups) {
    if (!answers.ok()) {
      lookup.done(answers.status());
      continue;
    }
    const auto part = std::span(answers->exists).subspan(offset, lookup.digests.size());
    offset += part.size();
    lookup.done(Answers{answers->revision, {part.begin(), part.end()}});
  }
}

}  // namespace artifact_bloom
