#pragma once

#include <atomic>
#include <optional>

#include "src/refresh/context.h"
#include "src/util/mutex.h"

namespace artifact_bloom {

// Knows whether a catalog whose blobs are collected has gone back in time, so that it may name
// blobs that were deleted since (invariant 11). The database shows a restored dump by itself. A
// restored disk or a lossy failover shows only to a server that has seen a version which is now
// gone, and this then tells the database. Thread-safe.
class RestoreWatch {
 public:
  RestoreWatch(const ServingContext& context, const CatalogHead& first);

  // Whether no read may say "present", and no lease may be opened.
  bool is_restored() const { return is_restored_.load(); }

  // The database did not confirm `seen`. That may also be because it is pruned, so the catalog
  // counts as restored until the next Advance has asked.
  void Suspect(const Revision& seen);
  // Takes the head that a poll has found, from one thread at a time. It makes a query only if there
  // is a suspicion to settle.
  void Advance(const CatalogHead& head, bool snapshot_has_head);
  // Whether the next Advance with this head makes no query.
  bool IsAtRest(const CatalogHead& head) const;

 private:
  struct Suspicion {
    Revision seen;
    // The head's `checked_at_ms` when a poll last confirmed that revision's history.
    uint64_t checked_at_ms;
  };

  bool HasGoneBack(const CatalogHead& head) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const ServingContext& context_;
  std::atomic<bool> is_restored_;

  mutable Mutex mutex_;
  // It stays true once it has been, since a restore may go back to before the first lease.
  bool is_collected_ ABSL_GUARDED_BY(mutex_);
  Revision polled_ ABSL_GUARDED_BY(mutex_);
  uint64_t checked_at_ms_ ABSL_GUARDED_BY(mutex_);
  uint64_t snapshot_checked_at_ms_ ABSL_GUARDED_BY(mutex_);
  std::optional<Suspicion> suspect_ ABSL_GUARDED_BY(mutex_);
  // Of another revision, which may be lost although the first turns out to be merely pruned.
  std::optional<Suspicion> next_suspect_ ABSL_GUARDED_BY(mutex_);
  // Whether this server has seen the catalog lose a version since it last agreed with its store. A
  // server that may not write cannot leave that to the database.
  bool has_lost_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace artifact_bloom
