#pragma once

#include <atomic>
#include <string>
#include <thread>

#include "src/util/mutex.h"
#include "src/util/time.h"

namespace artifact_bloom {

// Shows long work on standard error: a bar on a terminal, and otherwise a line every five seconds.
// Work that ends soon shows nothing. Thread-safe.
class Progress {
 public:
  explicit Progress(std::string label);
  ~Progress();

  // Starts a phase, unless this is the present one. `label` follows the count.
  void SetLabel(std::string_view label);
  void SetCount(uint64_t count) { count_.store(count, std::memory_order_relaxed); }
  // From 0 to 1. Until it is set, the bar only shows that work goes on.
  void SetFraction(double fraction) { fraction_ = fraction; }
  // Prints a line of its own.
  void Note(std::string_view line);

 private:
  void Draw();
  void Clear() const;

  const bool is_terminal_;
  const TimePoint began_ = Clock::Real().Now();
  std::atomic<uint64_t> count_ = 0;
  std::atomic<double> fraction_ = -1;
  Mutex mutex_;
  std::string label_ ABSL_GUARDED_BY(mutex_);
  size_t frames_ = 0;
  std::jthread thread_;
};

}  // namespace artifact_bloom
