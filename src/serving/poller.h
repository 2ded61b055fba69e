#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "src/catalog/head.h"
#include "src/util/time.h"

namespace artifact_bloom {

// Places one read of the heads in time. Polls are numbered in the order in which they begin.
struct PollMark {
  uint64_t sequence = 0;
  TimePoint began = kLongAgo;
};

struct Poll {
  PollMark mark;
  // The catalogs asked for, in order. Unset: all.
  std::optional<std::vector<std::string>> names;
  // Those for which a reader waits until this poll is covered.
  std::set<std::string> awaited;
};

// How far a catalog's head speaks for its store. A catalog that is written directly is covered by
// every poll; one that is fed from elsewhere may trail.
struct Coverage {
  // The head holds every write that the store committed before this poll began.
  PollMark through;
  // Whether `through` can stay behind although the database answers.
  bool can_trail = false;
  // Why the present poll is not covered, if waiting will not help.
  Status why_not;
  // Whether no version speaks for the store at all. `why_not` then says why.
  bool is_void = false;
};

struct Reading {
  CatalogHead head;
  Coverage coverage;
};

class HeadReader {
 public:
  virtual ~HeadReader() = default;
  // From the primary: those of the poll's catalogs that exist. One call at a time.
  virtual StatusOr<std::vector<Reading>> Read(const Poll& poll) = 0;
};

// Polls all catalogs at each interval, and some in between on request. Requests that arrive during
// a poll share the next one. Thread-safe.
class Poller {
 public:
  Poller(const Clock& clock, Duration interval) : clock_(clock), interval_(interval) {}

  // `run` carries each poll out on the poller's thread, and returns whether it succeeded.
  void Start(std::function<bool(const Poll&)> run);
  void Stop() { thread_ = {}; }

  // Both return the sequence of a poll that includes `catalog` and has not begun.
  uint64_t Request(const std::string& catalog);
  uint64_t RequestForReader(const std::string& catalog);
  void RequestAll();

 private:
  std::optional<Poll> AwaitTurn(const std::stop_token& stop);

  const Clock& clock_;
  const Duration interval_;

  std::mutex mutex_;
  std::condition_variable_any requested_;
  std::set<std::string> names_;
  std::set<std::string> awaited_;
  TimePoint all_due_at_ = kLongAgo;
  uint64_t next_sequence_ = 1;
  std::jthread thread_;
};

}  // namespace artifact_bloom
