#pragma once

#include <string>
#include <string_view>

#include "platform/http_client.h"

namespace artifact_bloom {

// From the AWS_* environment variables alone: no profile and no metadata service.
struct S3Config : S3Signing {
  static StatusOr<S3Config> FromEnvironment();

  // Without a slash at the end.
  std::string BucketUrl(const std::string& bucket) const;

  std::string endpoint;  // Empty: Amazon's.
};

struct S3Location {
  // Reads s3://BUCKET/KEY.
  static StatusOr<S3Location> Parse(std::string_view url);

  std::string bucket;
  std::string key;
};

// As SigV4 wants it: upper-case hex for everything but unreserved characters and `keep`.
std::string PercentEncode(std::string_view text, std::string_view keep = "");

}  // namespace artifact_bloom
