#pragma once

#include "src/util/time.h"

namespace artifact_bloom {

// Calls `attempt` again while it fails with UNAVAILABLE, and returns its last result.
template <typename Attempt>
auto Retry(int most_attempts, Backoff backoff, const std::stop_token& stop,
           const Attempt& attempt) {
  for (int count = 1;; ++count) {
    auto result = attempt();
    if (!absl::IsUnavailable(result.status()) || count == most_attempts ||
        !SleepFor(backoff.Next(), stop)) {
      return result;
    }
  }
}

}  // namespace artifact_bloom
