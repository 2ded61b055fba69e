#pragma once

#include <filesystem>
#include <memory>
#include <mutex>

#include "src/util/time.h"

namespace artifact_bloom {

struct S3Keys {
  // Empty: requests are anonymous.
  std::string access_key;
  std::string secret_key;
  std::string session_token;

  friend bool operator==(const S3Keys&, const S3Keys&) = default;
};

// One profile of a shared credentials file. NOT_FOUND if it has no keys. No error quotes the file.
StatusOr<S3Keys> ReadCredentialsFile(const std::filesystem::path& path, std::string_view profile);

// Keys that are fixed, or else follow a shared credentials file. Thread-safe.
class S3Credentials {
 public:
  explicit S3Credentials(S3Keys keys, std::filesystem::path file = {}, std::string profile = "")
      : file_(std::move(file)), profile_(std::move(profile)), keys_(std::move(keys)) {}

  // Reads the file again if it was last read longer ago than `most_age`. While it cannot be read,
  // as in the middle of a renewal, the keys stay.
  S3Keys Current(Duration most_age = 1s);

 private:
  const std::filesystem::path file_;
  const std::string profile_;
  std::mutex mutex_;
  S3Keys keys_;
  TimePoint read_at_ = Clock::Real().Now();
  Status last_read_;
};

}  // namespace artifact_bloom
