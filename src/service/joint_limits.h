#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <list>
#include <stop_token>

#include "src/util/time.h"

namespace artifact_bloom {

// Combines the limits of several callers whose requests share one query or transaction. That work
// goes on for as long as any of them still wants it. One thread builds it, but callers may leave on
// any.
class JointLimits {
 public:
  void Add(const CallLimits& caller) {
    ++callers_;
    deadline_ = std::max(deadline_, caller.deadline);
    departures_.emplace_back(caller.stop, [this] { Leave(); });
  }

  // Gives the combined limits, which are valid while this object lives. Call it once, after the
  // last Add.
  CallLimits Combine() {
    Leave();
    return {deadline_, stop_.get_token()};
  }

 private:
  void Leave() {
    if (--callers_ == 0) stop_.request_stop();
  }

  // It counts one more until Combine is called. Otherwise the work would be cancelled if the first
  // caller left before the second was added.
  std::atomic<size_t> callers_ = 1;
  TimePoint deadline_ = kLongAgo;
  std::stop_source stop_;
  std::list<std::stop_callback<std::function<void()>>> departures_;
};

}  // namespace artifact_bloom
