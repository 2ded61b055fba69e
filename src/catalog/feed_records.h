#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "src/catalog/writer.h"

namespace artifact_bloom {

struct SyncResult {
  // The blobs that were found, and the files that are where a blob belongs but are empty or
  // misnamed.
  uint64_t listed = 0;
  uint64_t skipped = 0;
  uint64_t added = 0;
  uint64_t removed = 0;
  // One sample path for each way in which the store keeps blobs, so that an event can look for
  // other copies of a blob. Only the feed's source interprets them. None has a line break.
  std::vector<std::string> layouts;
  // Files that are named like a digest and match no layout, and what an operator can do about them.
  uint64_t unmatched = 0;
  std::string unmatched_advice;
};

// What all servers know about the feed of one catalog.
struct FeedState {
  // Whether some server holds the sync lock.
  bool is_syncing = false;
  // The time since the last successful sync began, how many have succeeded, and when the last one
  // committed and what it found.
  Duration sync_age{};
  uint64_t sync_count = 0;
  double synced_at_unix_s = 0;
  SyncResult last_sync;
  // What all syncs but the first have changed. These are changes that no event had announced.
  uint64_t drift_added = 0;
  uint64_t drift_removed = 0;
  // Why the last attempt changed nothing, or empty.
  std::string problem;
  double event_at_unix_s = 0;
};

// The right to sync a catalog, which keeps two servers from listing the same store at once. It
// expires unless it is renewed. It only saves work: no answer depends on it.
struct SyncLock {
  std::string catalog;
  // A random number below 2^63, which tells one sync from another.
  uint64_t holder = 0;
};

// Which blobs the store had, and which it lacked, when it was asked after an event.
struct Observations {
  // The catalog's head, read before the store was asked.
  CatalogHead before;
  std::vector<Digest> present;
  std::vector<Digest> absent;
  // Asked just before the commit. An error leaves the catalog as it was.
  std::function<Status()> may_commit;
};

struct VerifyResult {
  WriteResult written;
  // Digests that were not recorded, because a write since `before` says the opposite and may know
  // better (invariant 8). The caller should ask the store about them again.
  std::vector<Digest> conflicting;
};

// What the database keeps about feeds: their state, their sync lock, and the outcome of events.
// Thread-safe; every call blocks.
class FeedRecords {
 public:
  virtual ~FeedRecords() = default;

  // Creates the catalog if need be. One that has no version then awaits its first sync.
  virtual Status Register(const std::string& catalog, const std::stop_token& stop) = 0;
  // NOT_FOUND unless it is registered.
  virtual StatusOr<FeedState> Read(const std::string& catalog, const CallLimits& caller) = 0;

  // Says that a server still has this feed.
  virtual Status NoteHeartbeat(const std::string& catalog, const std::stop_token& stop) = 0;

  // Renews the lock if the caller holds it. Otherwise takes it if it is free and no sync has ended
  // since the caller saw `seen_syncs`. Returns whether the caller holds it now.
  virtual StatusOr<bool> TakeSyncLock(const SyncLock& sync_lock, std::optional<uint64_t> seen_syncs,
                                      Duration duration, const std::stop_token& stop) = 0;
  // Frees the lock, and records how the sync ended. A cancelled sync is not recorded as a problem.
  // After Cause::kBlobsMissing, a catalog that holds any digest awaits a sync again.
  virtual Status Release(const SyncLock& sync_lock, const StatusOr<SyncResult>& outcome) = 0;

  // Makes the catalog agree with what the store said. It uses the short timeouts.
  virtual StatusOr<VerifyResult> Record(const Observations& observations,
                                        const CallLimits& caller) = 0;
};

}  // namespace artifact_bloom
