#pragma once

#include "absl/container/flat_hash_map.h"
#include "src/catalog/revision.h"
#include "src/util/mutex.h"

namespace artifact_bloom {

// Revisions that are known to be on the same history as a catalog's snapshots. A read under a lease
// must confirm the lease's commit id, and finding it here saves asking the database. The revisions
// that were used least recently are forgotten. Thread-safe.
class ConfirmedRevisions {
 public:
  void Add(const Revision& revision);
  bool Contains(const Revision& revision);

 private:
  void AddLocked(const Revision& revision) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  Mutex mutex_;
  // When the first is full, it replaces the second. A revision that is used moves to the first.
  absl::flat_hash_map<uint64_t, CommitId> recent_ ABSL_GUARDED_BY(mutex_);
  absl::flat_hash_map<uint64_t, CommitId> older_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace artifact_bloom
