#pragma once

#include <algorithm>
#include <atomic>
#include <functional>
#include <list>
#include <stop_token>

#include "src/util/time.h"

namespace artifact_bloom {

// The limits of work that several callers share: it goes on for as long as any of them wants it.
class JointLimits {
 public:
  void Add(const CallLimits& caller) {
    ++callers_;
    deadline_ = std::max(deadline_, caller.deadline);
    departures_.emplace_back(caller.stop, [this] { Leave(); });
  }

  // Once, after the last Add.
  CallLimits Seal() {
    Leave();
    return {deadline_, stop_.get_token()};
  }

 private:
  void Leave() {
    if (--callers_ == 0) stop_.request_stop();
  }

  // One more until it is sealed, so that the first caller's leaving does not look like the last's.
  std::atomic<size_t> callers_ = 1;
  TimePoint deadline_ = kLongAgo;
  std::stop_source stop_;
  std::list<std::stop_callback<std::function<void()>>> departures_;
};

}  // namespace artifact_bloom
