#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "src/access/caller.h"
#include "src/catalog/writer.h"
#include "src/digest/subjects.h"
#include "src/service/options.h"
#include "src/serving/coordinator.h"

namespace artifact_bloom {

using WriteCallback = std::function<void(const StatusOr<WriteResult>&)>;

// Lines up each catalog's updates, and commits those that wait together in one transaction. A
// catalog takes one thread and one connection at most, however many wait for it. Thread-safe.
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
  };

  // Destroy it only once every write has ended, or its caller has gone.
  WriteQueue(const ServiceOptions& options, CatalogWriter& writer, const Clock& clock)
      : options_(options), writer_(writer), clock_(clock) {}
  ~WriteQueue();

  // Never blocks.
  void Submit(const std::shared_ptr<Coordinator>& catalog, Write write);

 private:
  struct Queued : Write {
    size_t size() const { return add.size() + remove.size(); }

    TimePoint give_up_at;
    // Set once it was part of a group that failed, so that it fails alone if it was the cause.
    bool goes_alone = false;
  };
  using Group = std::vector<Queued>;
  // Exists while a thread is working on it, or is about to.
  struct Line {
    std::deque<Queued> writes;
    uint64_t digests = 0;
  };

  void Schedule(const std::shared_ptr<Coordinator>& catalog, Pace pace);
  void Work(const std::shared_ptr<Coordinator>& catalog, Pace pace);
  Group TakeGroup(const Coordinator& catalog);
  void PutBack(const Coordinator& catalog, Group group);
  Status WhyUnwanted(const Coordinator& catalog, const Queued& write) const;
  StatusOr<std::vector<Totals>> Commit(const Coordinator& catalog, const Group& group, Pace pace);
  static void Acknowledge(Coordinator& catalog, Group group, std::vector<Totals> heads);

  const ServiceOptions options_;
  CatalogWriter& writer_;
  const Clock& clock_;

  std::mutex mutex_;
  std::condition_variable drained_;
  std::map<const Coordinator*, Line> lines_;
  ThreadPool brief_{4};
  ThreadPool patient_{3};
};

}  // namespace artifact_bloom
