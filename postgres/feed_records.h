#pragma once

#include "postgres/client/pool.h"
#include "src/catalog/feed_records.h"

namespace artifact_bloom {

// Calls the functions of schema/functions/feeds.sql. Thread-safe.
class PostgresFeedRecords final : public FeedRecords {
 public:
  explicit PostgresFeedRecords(Pool& primary) : pool_(primary) {}

  Status Register(const std::string& catalog, const std::stop_token& stop) override;
  StatusOr<FeedState> Read(const std::string& catalog, const CallLimits& caller) override;
  Status NoteHeartbeat(const std::string& catalog, const std::stop_token& stop) override;
  StatusOr<bool> TakeSyncLock(const SyncLock& sync_lock, std::optional<uint64_t> seen_syncs,
                              Duration duration, const std::stop_token& stop) override;
  Status Release(const SyncLock& sync_lock, const StatusOr<SyncResult>& outcome) override;
  StatusOr<VerifyResult> Record(const Observations& observations,
                                const CallLimits& caller) override;

 private:
  // For a small change, which must not wait behind imports.
  Transaction Small(const std::stop_token& stop) const;

  Pool& pool_;
};

}  // namespace artifact_bloom
