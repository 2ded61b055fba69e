#pragma once

#include <cstdint>
#include <list>

#include "src/util/mutex.h"

namespace artifact_bloom {

// Shares --max-cache-bytes among the known sets of all catalogs. Those that want less than an equal
// part get all that they want, and the others equal parts of the rest. Thread-safe.
class CacheBudget {
 private:
  struct Account {
    uint64_t wanted_bytes = 0;
    uint64_t granted_bytes = 0;
  };

 public:
  // One catalog's claim on the budget, which ends when this is destroyed. Thread-safe.
  class Share {
   public:
    explicit Share(CacheBudget& budget);
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share();

    // Returns how many digests the known set of a catalog with `live_count` digests may hold from
    // now on. Memory that another catalog holds beyond its fair part becomes free only when that
    // catalog calls this again.
    uint64_t Claim(uint64_t live_count);
    // The same for a catalog with a digest file, which has no use for a partial set. It gets room
    // for all of its digests or for none, and in that case leaves its part to the others.
    uint64_t ClaimAllOrNothing(uint64_t live_count);

   private:
    CacheBudget& budget_;
    std::list<Account>::iterator account_;
  };

  explicit CacheBudget(uint64_t bytes) : bytes_(bytes) {}

 private:
  uint64_t Resize(Account& account, uint64_t wanted_bytes) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  uint64_t FindCeiling() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const uint64_t bytes_;
  Mutex mutex_;
  std::list<Account> accounts_ ABSL_GUARDED_BY(mutex_);
  uint64_t wanted_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  uint64_t granted_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  // The most that any account is due.
  uint64_t ceiling_bytes_ ABSL_GUARDED_BY(mutex_) = bytes_;
};

}  // namespace artifact_bloom
