#pragma once

#include <cstdint>
#include <list>

#include "src/util/mutex.h"

namespace artifact_bloom {

// Decides which catalogs keep their exact set in memory, within --max-cache-bytes. A set is there
// whole or not at all, and small catalogs come first. Thread-safe.
class CacheBudget {
 private:
  struct Account {
    uint64_t wanted_bytes = 0;
    // Zero unless the set is in memory, or is being loaded into it.
    uint64_t held_bytes = 0;
  };

 public:
  // One catalog's claim on the budget, which ends when this is destroyed. Thread-safe.
  class Share {
   public:
    explicit Share(CacheBudget& budget);
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share();

    // Returns whether a set of `live_count` digests may be in memory, and if so holds room for it.
    // A catalog that is refused while it holds room must move its set out, and then call Release.
    bool Claim(uint64_t live_count);
    void Release();

   private:
    CacheBudget& budget_;
    std::list<Account>::iterator account_;
  };

  // The image takes 33.3 bytes a digest. The rest is for the overlay, and for a compaction.
  static constexpr uint64_t kBytesPerDigest = 40;
  static constexpr uint64_t BytesToHold(uint64_t digests) {
    constexpr uint64_t kFixedBytes = 1024;
    return kFixedBytes + (digests * kBytesPerDigest);
  }

  explicit CacheBudget(uint64_t bytes) : bytes_(bytes) {}

 private:
  void Update(Account& account, const Account& updated) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  bool IsEntitled(const Account& account) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const uint64_t bytes_;
  Mutex mutex_;
  std::list<Account> accounts_ ABSL_GUARDED_BY(mutex_);
  Account total_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace artifact_bloom
