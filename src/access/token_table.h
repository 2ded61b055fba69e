#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "src/digest/digest.h"
#include "src/util/mutex.h"
#include "src/util/time.h"

namespace artifact_bloom {

// Each includes those before it.
enum class Role : uint8_t { kRead, kUpload, kWrite, kAdmin };

// Allows `per_second` digests a second, and a burst of one second's worth. Thread-safe.
class RateLimiter {
 public:
  // Returns zero and takes the digests, or returns how long to wait. A batch larger than the burst
  // passes when the allowance is full, and is paid off afterwards.
  Duration TryTake(uint64_t digests, double per_second, TimePoint now);
  // Takes the digests in any case, and returns how long it is until they are within the burst.
  Duration TakeOnCredit(uint64_t digests, double per_second, TimePoint now);

 private:
  Mutex mutex_;
  TimePoint paid_until_ ABSL_GUARDED_BY(mutex_) = kLongAgo;
};

// The bytes of memory that one token's requests in progress have reserved.
using MemoryShare = std::shared_ptr<std::atomic<uint64_t>>;

// What one token may do.
struct Grant {
  Digest token_hash;
  Role role = Role::kRead;
  std::set<std::string, std::less<>> catalogs;
  // For logs. It is empty unless the token's line gives one.
  std::string name;
  std::shared_ptr<RateLimiter> limiter = std::make_shared<RateLimiter>();
  // Null for the only token, which has nobody to share with.
  MemoryShare memory;

  bool Covers(std::string_view catalog) const {
    return catalogs.contains("*") || catalogs.contains(catalog);
  }
  // The error does not depend on whether the catalog exists.
  Status Permit(std::string_view catalog, Role needed) const;
  Status PermitRole(Role needed) const;
};

// The content of a tokens file. Immutable. It keeps no token, and no error quotes the file.
class TokenTable {
 public:
  // Tokens that `previous` has keep their spent allowance. `previous` may be null.
  static StatusOr<TokenTable> Parse(std::string_view text, const TokenTable* previous);

  // Null for an unknown token. Its time does not depend on which token, or how much of it, matches.
  const Grant* Find(std::string_view token) const { return FindHash(Sha256::Of(token)); }
  const Grant* FindHash(const Digest& hash) const;
  size_t size() const { return grants_.size(); }

 private:
  std::vector<Grant> grants_;
};

}  // namespace artifact_bloom
