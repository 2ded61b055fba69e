#pragma once

#include <optional>
#include <vector>

#include "sources/store/s3_bucket.h"

namespace artifact_bloom {

struct S3Object {
  std::string key;
  // Unset if the store did not say.
  std::optional<uint64_t> size;
  std::string etag;
};

// A request for one page of a bucket's keys.
struct S3PageRequest {
  std::string prefix;
  // Set at most one of `start_after` and `token`.
  std::string start_after;
  std::string token;
};

struct S3Page {
  std::vector<S3Object> objects;
  // Empty on the last page.
  std::string next_token;
};

// The error for an answer of S3 that is no success. It is UNAVAILABLE if the fault may pass.
Status S3Refusal(const HttpResponse& response, const S3Bucket& bucket);

// Asks again after a fault that may pass. A page that is not whole is an error.
StatusOr<S3Page> FetchS3Page(const S3Bucket& bucket, const S3PageRequest& request,
                             HttpClient& client, const std::stop_token& stop);

}  // namespace artifact_bloom
