#pragma once

#include <cstdint>
#include <list>
#include <mutex>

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
  // One catalog's part. Thread-safe.
  class Share {
   public:
    explicit Share(CacheBudget& budget);
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share();

    // How many digests the set of a catalog with `live_count` may hold from now on. What another
    // catalog is due comes free only when those that have it ask again.
    uint64_t Claim(uint64_t live_count);

   private:
    CacheBudget& budget_;
    std::list<Account>::iterator account_;
  };

  explicit CacheBudget(uint64_t bytes) : bytes_(bytes) {}

 private:
  uint64_t Resize(Account& account, uint64_t wanted_bytes);
  uint64_t FindCeiling() const;

  const uint64_t bytes_;
  std::mutex mutex_;
  std::list<Account> accounts_;
  uint64_t wanted_bytes_ = 0;
  uint64_t granted_bytes_ = 0;
  // The most that any account is due.
  uint64_t ceiling_bytes_ = bytes_;
};

}  // namespace artifact_bloom
