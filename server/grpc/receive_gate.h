#pragma once

#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include "src/util/time.h"

namespace artifact_bloom {

// Lets a few calls at a time receive their request. gRPC buffers a message whole before anyone
// knows its size, so many large ones that arrive side by side would take any amount of memory;
// while a call waits here, flow control keeps its message with the client. Thread-safe.
class ReceiveGate {
 public:
  // Frees its place when it is destroyed.
  using Pass = std::shared_ptr<void>;

  // Calls `receive` when there is a place, which may be at once.
  void Enter(std::function<void(Pass)> receive);
  // Call it now and then: a client that sends slowly loses its place, though not its call.
  void LetOthersPassTheSlow();

 private:
  static constexpr size_t kPlaces = 6;

  void Admit(std::unique_lock<std::mutex> lock);

  std::mutex mutex_;
  uint64_t next_number_ = 0;
  // The number of each pass, and when it was given.
  std::list<std::pair<uint64_t, TimePoint>> passes_;
  std::deque<std::function<void(Pass)>> waiting_;
};

}  // namespace artifact_bloom
