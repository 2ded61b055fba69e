#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>
#include <string_view>

#include "src/util/status.h"

namespace artifact_bloom {

using Duration = std::chrono::nanoseconds;
using TimePoint = std::chrono::steady_clock::time_point;
using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

// Earlier than any reading of a clock, yet safe to subtract from one.
inline constexpr TimePoint kLongAgo{Duration::min() / 2};

// The source of the time, which tests replace so that they need not sleep. Thread-safe.
class Clock {
 public:
  virtual ~Clock() = default;
  virtual TimePoint Now() const { return std::chrono::steady_clock::now(); }
  static const Clock& Real();
};

inline double ToSeconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

// Reads "250ms", "60s" or "24h".
StatusOr<Duration> ParseDuration(std::string_view text);
std::string FormatDuration(Duration duration);

// Returns false if a stop was requested before the time had passed.
bool SleepFor(Duration duration, const std::stop_token& stop);

// A uniform random duration from zero to `limit`.
Duration Jitter(Duration limit);

// Delays that double from `first` to `longest`, each drawn from the upper half of its range.
class Backoff {
 public:
  Backoff(Duration first, Duration longest) : first_(first), longest_(longest), next_(first) {}
  Duration Next();
  void Reset() { next_ = first_; }

 private:
  Duration first_;
  Duration longest_;
  Duration next_;
};

// Tells work that is done for a caller whether that caller still wants the result.
struct CallLimits {
  TimePoint deadline = TimePoint::max();
  std::stop_token stop;
  // If set, looks at the caller's connection now. `stop` may be requested a moment late.
  std::function<bool()> has_left;

  // CANCELLED or DEADLINE_EXCEEDED once the caller has gone.
  Status Check(TimePoint now) const;
  // The same, but with `has_left` too. It may cost a system call, so it is for just before a
  // commit.
  Status CheckBeforeCommit(TimePoint now) const;
};

}  // namespace artifact_bloom
