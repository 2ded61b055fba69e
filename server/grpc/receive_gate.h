#pragma once

#include <deque>
#include <functional>
#include <list>
#include <memory>

#include "src/util/mutex.h"
#include "src/util/time.h"

namespace artifact_bloom {

// Lets a few calls at a time receive their request. gRPC buffers a message whole before anyone
// knows its size, so many large ones that arrive side by side would take any amount of memory;
// while a call waits here, flow control keeps its message with the client. Thread-safe.
class ReceiveGate {
 public:
  // The right to receive. When it is destroyed, the next waiting call gets one.
  using Pass = std::shared_ptr<void>;

  // Calls `receive` when a pass is free, which may be at once.
  void Enter(std::function<void(Pass)> receive);
  // Call it now and then. A client that sends slowly keeps its call, but its pass stops counting
  // against the limit.
  void StopCountingSlowSenders();

 private:
  static constexpr size_t kMostPasses = 6;

  void Leave(uint64_t number);
  void Admit();

  Mutex mutex_;
  uint64_t next_number_ ABSL_GUARDED_BY(mutex_) = 0;
  // The number of each pass, and when it was given.
  std::list<std::pair<uint64_t, TimePoint>> passes_ ABSL_GUARDED_BY(mutex_);
  std::deque<std::function<void(Pass)>> waiting_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace artifact_bloom
