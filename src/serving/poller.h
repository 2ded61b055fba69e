#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "src/catalog/change_log.h"

namespace artifact_bloom {

// Places one read of the heads in time.
struct PollMark {
  uint64_t sequence = 0;
  TimePoint began = kLongAgo;
};

struct Poll {
  PollMark mark;
  // The catalogs asked for. Unset: all.
  std::optional<std::vector<std::string>> names;
  StatusOr<std::vector<CatalogHead>> heads = Unavailable("not read yet");
};

// Reads the heads of all catalogs in one query at each interval, and of some in between on
// request. Requests that arrive during a read share the next one. Thread-safe.
class Poller {
 public:
  Poller(CatalogSource& source, const Clock& clock, Duration interval)
      : source_(source), clock_(clock), interval_(interval) {}

  // `deliver` runs on the poller's thread.
  void Start(std::function<void(const Poll&)> deliver);
  void Stop() { thread_ = {}; }

  // Returns the sequence of a poll that includes `catalog` and has not begun.
  uint64_t Request(const std::string& catalog);
  uint64_t RequestAll();

 private:
  std::optional<Poll> AwaitTurn(const std::stop_token& stop);

  CatalogSource& source_;
  const Clock& clock_;
  const Duration interval_;

  std::mutex mutex_;
  std::condition_variable_any requested_;
  std::set<std::string> names_;
  TimePoint all_due_at_ = kLongAgo;
  uint64_t next_sequence_ = 1;
  std::jthread thread_;
};

}  // namespace artifact_bloom
