#pragma once

#include <condition_variable>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <thread>
#include <vector>

#include "src/catalog/head.h"
#include "src/util/mutex.h"
#include "src/util/time.h"

namespace artifact_bloom {

// The number of one poll, which is one read of the catalogs' heads, and the time when it began.
// Polls are numbered in the order in which they begin.
struct PollStart {
  uint64_t sequence = 0;
  TimePoint began = kLongAgo;
};

struct Poll {
  PollStart start;
  // The catalogs asked for, in order. Unset: all.
  std::optional<std::vector<std::string>> names;
  // Those that were asked for since the last poll, in order. A poll of all must read them in full.
  std::vector<std::string> requested;
  // Those for which a `latest` read is waiting.
  std::set<std::string> awaited;
  // Whether those reads are all that has asked for this poll.
  bool is_for_readers = false;
};

// How fresh a catalog's head is. A catalog that is written directly has every committed write as
// soon as a poll reads it. An attached one may lag, since its table's writes wait in a journal.
struct Freshness {
  // The head has every write that the store committed before this poll began.
  PollStart current_as_of;
  // Whether `current_as_of` can stay behind although the database answers.
  bool can_lag = false;
  // Why the head is not current as of the latest poll, if waiting would not change that.
  Status obstacle;
  // Whether the catalog may differ from its store in any way, so that it must not be read at all.
  // `obstacle` then says why.
  bool is_unreadable = false;
};

// What one poll has learnt about one catalog.
struct Reading {
  CatalogHead head;
  Freshness freshness;
};

// Decides when to poll, and has the one thread that does it. It polls all catalogs at each
// interval, and single ones in between on request. All requests that arrive during a poll share the
// next one, so the database sees one query at a time however many reads there are. Thread-safe.
class Poller {
 public:
  Poller(const Clock& clock, Duration interval) : clock_(clock), interval_(interval) {}

  // `run` carries each poll out on the poller's thread, and returns whether it succeeded.
  void Start(std::function<bool(Poll)> run);
  void Stop() { thread_ = {}; }

  // Each asks for a poll of `catalog`, and returns the number of a poll that will include it and
  // has not begun yet. The second is for a `latest` read.
  uint64_t Request(const std::string& catalog);
  uint64_t RequestForReader(const std::string& catalog);
  void RequestAll();

 private:
  std::optional<Poll> AwaitTurn(const std::stop_token& stop);
  void GatherReaders(MutexLock& lock, const std::stop_token& stop)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Clock& clock_;
  const Duration interval_;

  Mutex mutex_;
  std::condition_variable_any requested_;
  std::set<std::string> names_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> awaited_ ABSL_GUARDED_BY(mutex_);
  bool has_other_requests_ ABSL_GUARDED_BY(mutex_) = false;
  TimePoint all_due_at_ ABSL_GUARDED_BY(mutex_) = kLongAgo;
  uint64_t next_sequence_ ABSL_GUARDED_BY(mutex_) = 1;
  // How many reads wait for the next poll, and how many the last poll served. Their sum at the end
  // of that poll is how many are expected for the next one.
  size_t readers_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t readers_of_last_poll_ ABSL_GUARDED_BY(mutex_) = 0;
  size_t expected_readers_ ABSL_GUARDED_BY(mutex_) = 0;
  std::jthread thread_;
};

}  // namespace artifact_bloom
