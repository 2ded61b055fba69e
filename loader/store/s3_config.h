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

// The end of an error message if S3 has named another region than the one asked, or else empty.
std::string RegionAdvice(const HttpResponse& response, const S3Signing& config);

}  // namespace artifact_bloom
