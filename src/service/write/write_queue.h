#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "src/access/caller.h"
#include "src/catalog/writer.h"
#include "src/digest/subjects.h"
#include "src/refresh/coordinator.h"
#include "src/service/options.h"
#include "src/util/mutex.h"

namespace artifact_bloom {

using WriteCallback = std::function<void(const StatusOr<WriteResult>&)>;

// Keeps a queue of updates for each catalog, and commits those that wait together in one
// transaction, which is known as group commit. A catalog takes one thread and one connection at
// most, however many writes wait for it. Thread-safe.
class WriteQueue {
 public:
  struct Write {
    Caller caller;
    // Hashed, and without a digest in both.
    Subjects add;
    Subjects remove;
    CallLimits limits;
    // Runs once the write is durable and this server's reads include it, or has failed.
    WriteCallback done;
    std::optional<WriteId> id;
    std::optional<UnderLease> lease;
  };

  WriteQueue(const ServiceOptions& options, CatalogWriter& writer, Threads& threads,
             const Clock& clock)
      : options_(options), writer_(writer), threads_(threads), clock_(clock) {}

  // Never blocks.
  void Submit(const std::shared_ptr<Coordinator>& catalog, Write write);

 private:
  struct Queued : Write {
    size_t size() const { return add.size() + remove.size(); }

    TimePoint give_up_at;
    // Set once it was part of a group that failed, so that it fails alone if it was the cause.
    bool goes_alone = false;
    // Why it was left out of its group's transaction, or OK.
    Status left_out;
  };
  using Group = std::vector<Queued>;
  // One catalog's writes. It exists while a thread is working on it, or is about to.
  struct Queue {
    std::deque<Queued> writes;
    uint64_t digests = 0;
  };

  void Schedule(const std::shared_ptr<Coordinator>& catalog, Timeouts timeouts);
  void Work(const std::shared_ptr<Coordinator>& catalog, Timeouts timeouts);
  Group TakeGroup(const Coordinator& catalog);
  void PutBack(const Coordinator& catalog, Group group);
  Status WhyUnwanted(const Coordinator& catalog, const Queued& write) const;
  StatusOr<GroupResult> Commit(const Coordinator& catalog, Group& group, Timeouts timeouts);
  static void Acknowledge(Coordinator& catalog, Group group, GroupResult applied);

  const ServiceOptions options_;
  CatalogWriter& writer_;
  Threads& threads_;
  const Clock& clock_;

  Mutex mutex_;
  std::map<const Coordinator*, Queue> queues_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace artifact_bloom
