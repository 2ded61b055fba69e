#pragma once

#include <vector>

#include "platform/decoding.h"
#include "sources/store/s3_bucket.h"
#include "src/util/mutex.h"

namespace artifact_bloom {

// Sends requests for the keys below one prefix of a bucket, and keeps their connections open for
// whichever thread comes next. Paths are relative to the prefix. Thread-safe.
class BucketFolder {
 public:
  BucketFolder(S3Bucket bucket, std::string prefix)
      : bucket_(std::move(bucket)), prefix_(std::move(prefix)) {}

  const S3Bucket& bucket() const { return bucket_; }
  const std::string& prefix() const { return prefix_; }

  // As FileTree::Read. It asks for one range of the object at a time.
  ByteStream Read(const std::string& path, size_t first_bytes, const std::stop_token& stop);
  // A GET of a whole key, which is sent again after a fault that may pass.
  StatusOr<HttpResponse> Get(const std::string& key, std::string_view query,
                             const std::vector<std::string>& headers, const std::stop_token& stop);
  // One attempt. The request's key is a path.
  StatusOr<HttpResponse> Send(S3Bucket::Expiring request, const std::stop_token& stop);

  // The error for an answer that the caller did not expect.
  Status Refusal(const HttpResponse& response) const;

 private:
  StatusOr<HttpResponse> WithClient(const std::function<StatusOr<HttpResponse>(HttpClient&)>& send);

  const S3Bucket bucket_;
  const std::string prefix_;
  Mutex mutex_;
  std::vector<std::unique_ptr<HttpClient>> idle_clients_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace artifact_bloom
