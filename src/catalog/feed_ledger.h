#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "src/catalog/writer.h"

namespace artifact_bloom {

struct SyncResult {
  // Blobs, and files that are where one belongs but hold none.
  uint64_t listed = 0;
  uint64_t skipped = 0;
  uint64_t added = 0;
  uint64_t removed = 0;
  // Where the source keeps its blobs, in a form that only the source reads. None has a line break.
  std::vector<std::string> layouts;
};

// What all servers know about the feed of one catalog.
struct FeedState {
  // Whether some server holds the lease.
  bool is_syncing = false;
  // These four are about the syncs that committed. The first is since the last one began.
  Duration sync_age{};
  uint64_t sync_count = 0;
  double synced_at_unix_s = 0;
  SyncResult last_sync;
  // What all but the first have changed.
  uint64_t drift_added = 0;
  uint64_t drift_removed = 0;
  // Why the last attempt changed nothing, or empty.
  std::string problem;
  double event_at_unix_s = 0;
};

// The right to sync a catalog, which lapses unless it is renewed.
struct FeedLease {
  std::string catalog;
  // Below 2^63.
  uint64_t holder = 0;
};

// What was found in the store. The head was read before any of it.
struct Looks {
  CatalogHead before;
  std::vector<Digest> present;
  std::vector<Digest> absent;
  std::function<Status()> may_commit;
};

struct LookResult {
  WriteResult written;
  // Left alone, since a write after `before` says otherwise and may be the later word.
  std::vector<Digest> doubted;
};

// The database's part in feeds. Thread-safe; every call blocks.
class FeedLedger {
 public:
  virtual ~FeedLedger() = default;

  // Creates the catalog if need be. One that has no version then awaits its first sync.
  virtual Status Register(const std::string& catalog, const std::stop_token& stop) = 0;
  // NOT_FOUND unless it is registered.
  virtual StatusOr<FeedState> Read(const std::string& catalog, const CallLimits& caller) = 0;

  // Takes the lease if it is free and the sync count is still `seen_syncs`, or renews it.
  virtual StatusOr<bool> Lease(const FeedLease& lease, std::optional<uint64_t> seen_syncs,
                               Duration duration, const std::stop_token& stop) = 0;
  // Ends the lease. Cancellation is not recorded as a problem.
  virtual Status Release(const FeedLease& lease, const StatusOr<SyncResult>& outcome) = 0;

  // At a brief pace.
  virtual StatusOr<LookResult> Record(const Looks& looks, const CallLimits& caller) = 0;
};

}  // namespace artifact_bloom
