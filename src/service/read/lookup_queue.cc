#include "src/service/read/lookup_queue.h"

#include <algorithm>
#include <utility>

#include "src/service/joint_limits.h"

namespace artifact_bloom {

LookupQueue::LookupQueue(ExactLookup& lookup, const Clock& clock, size_t workers)
    : lookup_(lookup), clock_(clock) {
  for (size_t i = 0; i < workers; ++i) workers_.emplace_back([this] { Work(); });
}

LookupQueue::~LookupQueue() {
  {
    const MutexLock lock(mutex_);
    is_stopping_ = true;
  }
  submitted_.notify_all();
  workers_.clear();
}

void LookupQueue::Submit(Lookup lookup) {
  MutexLock lock(mutex_);
  if (waiting_.empty()) gather_until_ = Clock::Real().Now() + kLongestGathering;
  waiting_digests_ += lookup.digests.size();
  ++waiting_by_catalog_[lookup.pin.catalog];
  waiting_.push_back(std::move(lookup));
  if (has_timekeeper_ && ShouldGather()) return;
  lock.Unlock();
  submitted_.notify_one();
}

size_t LookupQueue::depth() const {
  const MutexLock lock(mutex_);
  return waiting_.size();
}

// Whether to hold the waiting lookups back. While one small query is running, a few more digests
// are better kept for the next query than sent alone.
bool LookupQueue::ShouldGather() const {
  return small_queries_ > 0 && waiting_digests_ < kSmallQuery && !is_stopping_ &&
         Clock::Real().Now() < gather_until_;
}

void LookupQueue::Work() {
  MutexLock lock(mutex_);
  while (!is_stopping_ || !waiting_.empty()) {
    const bool gathers = ShouldGather();
    if (waiting_.empty() || (gathers && has_timekeeper_)) {
      submitted_.wait(lock.native());
    } else if (gathers) {
      has_timekeeper_ = true;
      submitted_.wait_until(lock.native(), TimePoint(gather_until_));
      has_timekeeper_ = false;
    } else {
      const size_t digests_before = waiting_digests_;
      std::list<Lookup> lookups = TakeMergeable();
      const size_t small = digests_before - waiting_digests_ < kSmallQuery ? 1 : 0;
      small_queries_ += small;
      if (!waiting_.empty()) submitted_.notify_one();
      lock.Unlock();
      Run(std::move(lookups));
      lock.Lock();
      small_queries_ -= small;
    }
  }
}

std::list<LookupQueue::Lookup> LookupQueue::TakeMergeable() {
  // Past this size a round trip costs nothing beside the probes, and merging only adds latency.
  constexpr size_t kMergeLimit = 1024;
  std::list<Lookup> taken;
  // Catalogs take turns, so that a flood for one does not delay the others.
  auto turn = waiting_by_catalog_.upper_bound(last_catalog_);
  if (turn == waiting_by_catalog_.end()) turn = waiting_by_catalog_.begin();
  last_catalog_ = turn->first;
  taken.splice(taken.end(), waiting_, std::ranges::find_if(waiting_, [&](const Lookup& lookup) {
                 return lookup.pin.catalog == turn->first;
               }));
  size_t size = taken.front().digests.size();
  for (auto next = waiting_.begin(); next != waiting_.end() && size < kMergeLimit;) {
    const auto candidate = next++;
    if (size + candidate->digests.size() <= kMergeLimit && candidate->pin == taken.front().pin) {
      size += candidate->digests.size();
      taken.splice(taken.end(), waiting_, candidate);
    }
  }
  waiting_digests_ -= size;
  turn->second -= taken.size();
  if (turn->second == 0) waiting_by_catalog_.erase(turn);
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

  const StatusOr<Answers> answers = [&] {
    JointLimits callers;
    std::vector<Digest> digests;
    for (const Lookup& lookup : lookups) {
      callers.Add(lookup.limits);
      digests.insert(digests.end(), lookup.digests.begin(), lookup.digests.end());
    }
    return lookup_.Lookup(lookups.front().pin, digests, callers.Combine());
  }();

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
