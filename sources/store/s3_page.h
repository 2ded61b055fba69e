#pragma once

#include <vector>

#include "sources/store/s3_bucket.h"

namespace artifact_bloom {

struct S3Object {
  std::string key;
  bool is_empty = false;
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

// Asks again after a fault that may pass. A page that is not whole is an error.
StatusOr<S3Page> FetchS3Page(const S3Bucket& bucket, const S3PageRequest& request,
                             HttpClient& client, const std::stop_token& stop);

}  // namespace artifact_bloom
