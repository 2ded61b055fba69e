#pragma once

#include <memory>
#include <string>

#include "platform/http_client.h"
#include "sources/store/s3_credentials.h"

namespace artifact_bloom {

struct S3Location {
  // Reads s3://BUCKET/KEY.
  static StatusOr<S3Location> Parse(std::string_view url);
  // The key as a folder: "cache" must not take in "cache-old/".
  std::string Folder() const { return key.empty() || key.ends_with('/') ? key : key + '/'; }

  std::string bucket;
  std::string key;
};

inline bool IsS3Url(std::string_view text) { return StartsWithIgnoringCase(text, "s3://"); }

// What one feed sets for itself. Each is empty if the AWS_* variables are to decide.
struct S3Overrides {
  std::string endpoint;
  std::string region;
  std::string profile;

  friend bool operator==(const S3Overrides&, const S3Overrides&) = default;
};

// A bucket, and how to reach it. Thread-safe.
class S3Bucket {
 public:
  // Reads the settings, and makes no request yet.
  static StatusOr<S3Bucket> Open(const std::string& name, const S3Overrides& overrides = {});

  // One signed attempt. `query` is encoded, and in order. UNAVAILABLE if no answer came, or if the
  // keys were refused and there are newer ones.
  StatusOr<HttpResponse> Send(HttpRequest::Method method, std::string_view key,
                              std::string_view query, HttpClient& client,
                              const std::stop_token& stop,
                              std::vector<std::string> headers = {}) const;

  // A request that the store accepts only from `signed_at` until `life` later, by its own clock.
  struct Expiring {
    HttpRequest::Method method{};
    std::string key;
    absl::Time signed_at;
    std::chrono::seconds life{};
    // For a PUT.
    std::string body;
  };
  // One attempt, through a presigned URL. FAILED_PRECONDITION if there are no keys to sign it with.
  StatusOr<HttpResponse> Send(const Expiring& request, HttpClient& client,
                              const std::stop_token& stop) const;

  // The end of an error message if S3 has named another region than the one asked, or else empty.
  std::string RegionAdvice(const HttpResponse& response) const;

 private:
  // Without a slash at the end.
  std::string url_;
  std::string region_;
  std::string ca_bundle_;
  std::shared_ptr<S3Credentials> credentials_;
};

// Percent-encodes all but the slashes.
std::string EncodeS3Key(std::string_view key);

}  // namespace artifact_bloom
