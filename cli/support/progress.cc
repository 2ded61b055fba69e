#include "cli/support/progress.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>

namespace artifact_bloom {

Progress::Progress(std::string label)
    : is_terminal_(isatty(STDERR_FILENO) == 1), label_(std::move(label)) {
  thread_ = std::jthread([this](const std::stop_token& stop) {
    while (SleepFor(is_terminal_ ? 200ms : 5s, stop)) Draw();
  });
}

Progress::~Progress() {
  thread_ = {};
  Clear();
}

void Progress::SetLabel(std::string_view label) {
  const MutexLock lock(mutex_);
  if (label_ != label) fraction_ = -1;
  label_ = label;
}

void Progress::Note(std::string_view line) {
  const MutexLock lock(mutex_);
  Clear();
  std::cerr << Printable(line) << '\n';
}

void Progress::Draw() {
  const MutexLock lock(mutex_);
  const std::string text =
      Cat(WithCommas(count_), " ", label_, ", ", (Clock::Real().Now() - began_) / 1s, "s");
  if (!is_terminal_) {
    std::cerr << text << '\n';
    return;
  }
  constexpr size_t kWidth = 24;
  std::string bar(kWidth, ' ');
  if (const double fraction = fraction_; fraction >= 0) {
    std::fill_n(bar.begin(), static_cast<size_t>(std::min(fraction, 1.0) * kWidth), '#');
  } else {
    std::fill_n(bar.begin() + static_cast<ptrdiff_t>(frames_ % (kWidth - 2)), 3, '#');
  }
  ++frames_;
  std::cerr << Cat("\r[", bar, "] ", text, "\x1b[K");
}

void Progress::Clear() const {
  if (is_terminal_ && frames_ > 0) std::cerr << "\r\x1b[K";
}

}  // namespace artifact_bloom
