#pragma once

#include <functional>

#include "src/access/caller.h"
#include "src/catalog/collection_store.h"
#include "src/refresh/registry.h"
#include "src/service/options.h"
#include "src/util/threads.h"

namespace artifact_bloom {

// Carries out the calls of a garbage collector's run, for any front end. It keeps nothing between
// them, since the database has each run's state. Thread-safe.
class CollectionService {
 public:
  using Callback = std::function<void(const StatusOr<RunReport>&)>;

  // `store` may be null if no call is made.
  CollectionService(const ServiceOptions& options, CollectionStore* store, Registry& registry,
                    Threads& threads, const Clock& clock)
      : options_(options),
        store_(store),
        registry_(registry),
        clock_(clock),
        renewals_(threads.short_writes, /*most_at_once=*/3),
        work_by_catalog_(threads.long_writes) {}

  // Never blocks. Needs the role write, and calls `done` once, on any thread: after the commit, and
  // once this server's reads include it. An empty name is the default catalog.
  void Take(const Caller& caller, CollectionCall call, const CallLimits& limits,
            const Callback& done);

 private:
  void Queue(const Caller& caller, const Coordinator& catalog, CollectionCall call,
             const CallLimits& limits, const Callback& done);
  void Work(const CollectionCall& call, Algorithm algorithm, const CallLimits& limits,
            const Callback& done);

  const ServiceOptions options_;
  CollectionStore* const store_;
  Registry& registry_;
  const Clock& clock_;
  // Beginning, renewing and ending a run never queue behind a plan or a catalog's lock.
  KeyedQueue renewals_;
  KeyedQueue work_by_catalog_;
};

}  // namespace artifact_bloom
