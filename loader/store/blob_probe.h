#pragma once

#include <optional>

#include "loader/store/s3_bucket.h"
#include "src/digest/digest.h"

namespace artifact_bloom {

// Asks a store with HEAD whether it holds a blob. Thread-safe.
class BlobProbe {
 public:
  // A place is a key of the bucket, or without one a URL.
  explicit BlobProbe(std::optional<S3Bucket> bucket = std::nullopt) : bucket_(std::move(bucket)) {}

  // False only for a 404 or an empty file. Every doubt is UNAVAILABLE.
  StatusOr<bool> Holds(const std::string& place, const Digest& digest, HttpClient& client,
                       const std::stop_token& stop) const;

  // S3 answers 404 for a missing bucket too, so an absence counts only once this has passed.
  Status CheckExists(HttpClient& client, const std::stop_token& stop) const;

 private:
  std::string Advice(const HttpResponse& response) const;
  StatusOr<HttpResponse> Head(const std::string& place, HttpClient& client,
                              const std::stop_token& stop) const;

  std::optional<S3Bucket> bucket_;
};

}  // namespace artifact_bloom
