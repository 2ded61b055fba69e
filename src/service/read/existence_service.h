#pragma once

#include <atomic>
#include <functional>
#include <memory>

#include "src/access/caller.h"
#include "src/refresh/registry.h"
#include "src/service/options.h"
#include "src/service/read/lookup_queue.h"
#include "src/service/read/query.h"
#include "src/service/read/store_confirmer.h"

namespace artifact_bloom {

// Answers whether digests are in a catalog, exactly, for the version that the answer names. Every
// read of every front end comes here. Thread-safe.
class ExistenceService {
 public:
  using Callback = std::function<void(const StatusOr<Answers>&)>;

  // `confirmer` may be null. Stop it and the registry before this object is destroyed.
  ExistenceService(const ServiceOptions& options, Registry& registry, ExactLookup& lookup,
                   StoreConfirmer* confirmer, Threads& threads, const Clock& clock);

  // Never blocks. It calls `done` once: before it returns if memory settles the query or the query
  // is invalid, and otherwise later, on another thread.
  void ExistsAsync(const Caller& caller, ExistsQuery query, Callback done);

  size_t queue_depth() const { return lookups_.depth(); }
  uint64_t queued_digests() const { return queued_digests_; }

 private:
  class Call;

  const ServiceOptions options_;
  Registry& registry_;
  StoreConfirmer* const confirmer_;
  const Clock& clock_;
  std::atomic<uint64_t> queued_digests_ = 0;
  LookupQueue lookups_;
  // Any read of a digest file may wait for the disk, so the front ends' threads never make one.
  KeyedQueue file_reads_;
};

}  // namespace artifact_bloom
