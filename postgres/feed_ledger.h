#pragma once

#include "postgres/client/pool.h"
#include "src/catalog/feed_ledger.h"

namespace artifact_bloom {

class PostgresFeedLedger final : public FeedLedger {
 public:
  explicit PostgresFeedLedger(Pool& primary) : pool_(primary) {}

  Status Register(const std::string& catalog, const std::stop_token& stop) override;
  StatusOr<FeedState> Read(const std::string& catalog, const CallLimits& caller) override;
  StatusOr<bool> Lease(const FeedLease& lease, std::optional<uint64_t> seen_syncs,
                       Duration duration, const std::stop_token& stop) override;
  Status Release(const FeedLease& lease, const StatusOr<SyncResult>& outcome) override;
  StatusOr<LookResult> Record(const Looks& looks, const CallLimits& caller) override;

 private:
  // For a small change, which must not wait behind imports.
  Transaction Small(const std::stop_token& stop) const;

  Pool& pool_;
};

}  // namespace artifact_bloom
