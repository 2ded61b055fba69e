#include "src/util/time.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "absl/time/time.h"
#include "src/util/random.h"

namespace artifact_bloom {

const Clock& Clock::Real() {
  static const Clock kClock;
  return kClock;
}

StatusOr<Duration> ParseDuration(std::string_view text) {
  absl::Duration duration;
  if (!absl::ParseDuration(std::string(text), &duration) || duration < absl::ZeroDuration() ||
      duration > absl::Hours(24 * 365 * 50)) {
    return InvalidArgument(Quoted(text), " is not a duration such as 250ms, 60s or 24h");
  }
  return absl::ToChronoNanoseconds(duration);
}

std::string FormatDuration(Duration duration) {
  return absl::FormatDuration(absl::Trunc(absl::FromChrono(duration), absl::Milliseconds(1)));
}

bool SleepFor(Duration duration, const std::stop_token& stop) {
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any().wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

Duration Jitter(Duration limit) {
  return Duration(SecretRandom() % (static_cast<uint64_t>(limit.count()) + 1));
}

Duration Backoff::Next() {
  const Duration delay = next_ / 2 + Jitter(next_ / 2);
  next_ = std::min(next_ * 2, longest_);
  return delay;
}

Status CallLimits::CheckBeforeCommit(TimePoint now) const {
  if (has_left && has_left())
    return Cancelled("the client closed its connection before the commit, so nothing was changed");
  return Check(now);
}

Status CallLimits::Check(TimePoint now) const {
  if (now >= deadline) return DeadlineExceeded("the call's deadline passed");
  if (stop.stop_requested()) return Cancelled("the call was cancelled");
  return OkStatus();
}

}  // namespace artifact_bloom
