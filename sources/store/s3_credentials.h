#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "absl/time/time.h"
#include "src/util/mutex.h"
#include "src/util/status.h"
#include "src/util/time.h"

namespace artifact_bloom {

struct S3Keys {
  // If this is empty, requests are anonymous.
  std::string access_key;
  std::string secret_key;
  std::string session_token;
  // Set for temporary keys.
  std::optional<absl::Time> expires_at;

  friend bool operator==(const S3Keys&, const S3Keys&) = default;
};

// Gets the present keys from a file, a service or a program. It may block. Its errors hold no
// secret.
using KeyProvider = std::function<StatusOr<S3Keys>(const std::stop_token&)>;

// The keys that one bucket's requests are signed with. It asks its provider for new ones before
// they expire. While that fails, it keeps the old ones for as long as they are valid. Thread-safe.
class S3Credentials {
 public:
  // `keys` are the first ones, if they are known. Keys that never expire are asked for again after
  // `lifetime`.
  S3Credentials(KeyProvider provider, Duration lifetime, std::optional<S3Keys> keys = std::nullopt);

  // Chooses the provider as docs/sources.md describes, and makes no request yet. `profile` is empty
  // unless a feed names one.
  static StatusOr<std::shared_ptr<S3Credentials>> Find(const std::string& profile,
                                                       const std::string& region);

  // May block while the provider is asked.
  StatusOr<S3Keys> Current(const std::stop_token& stop);
  // S3 has refused `used`. Returns whether there are other keys by now.
  bool ReplaceRefused(const S3Keys& used, const std::stop_token& stop);

 private:
  void Renew(const std::stop_token& stop) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const KeyProvider provider_;
  const Duration lifetime_;
  Mutex mutex_;
  std::optional<S3Keys> keys_ ABSL_GUARDED_BY(mutex_);
  TimePoint asked_at_ ABSL_GUARDED_BY(mutex_) = kLongAgo;
  TimePoint renew_at_ ABSL_GUARDED_BY(mutex_) = kLongAgo;
  Status last_outcome_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace artifact_bloom
