#include "loader/store/s3_config.h"

#include <algorithm>
#include <cstdlib>

#include "src/digest/digest.h"

namespace artifact_bloom {
namespace {

std::string FirstVariable(std::initializer_list<const char*> names, const char* fallback = "") {
  for (const char* name : names) {
    const char* value = secure_getenv(name);
    if (value != nullptr && !Trim(value).empty()) return std::string(Trim(value));
  }
  return fallback;
}

bool IsPlainName(std::string_view name) { return !name.empty() && PercentEncode(name) == name; }

}  // namespace

StatusOr<S3Config> S3Config::FromEnvironment() {
  S3Config config{{FirstVariable({"AWS_ACCESS_KEY_ID"}), FirstVariable({"AWS_SECRET_ACCESS_KEY"}),
                   FirstVariable({"AWS_SESSION_TOKEN"}),
                   FirstVariable({"AWS_REGION", "AWS_DEFAULT_REGION"}, "us-east-1"),
                   FirstVariable({"AWS_CA_BUNDLE"})},
                  FirstVariable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"})};
  if (config.access_key.empty() != config.secret_key.empty()) {
    return InvalidArgument("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither");
  }
  if (!IsPlainName(config.region))
    return InvalidArgument(Quoted(config.region), " is not an AWS region");
  if (!config.endpoint.empty() && !config.endpoint.starts_with("http://") &&
      !config.endpoint.starts_with("https://")) {
    return InvalidArgument("AWS_ENDPOINT_URL must start with http:// or https://");
  }
  while (config.endpoint.ends_with('/')) config.endpoint.pop_back();
  return config;
}

std::string S3Config::BucketUrl(const std::string& bucket) const {
  if (!endpoint.empty()) return Cat(endpoint, "/", bucket);
  const std::string host =
      Cat("s3.", region, ".amazonaws.com", region.starts_with("cn-") ? ".cn" : "");
  // Amazon's certificate does not cover a host name with more dots.
  return bucket.contains('.') ? Cat("https://", host, "/", bucket)
                              : Cat("https://", bucket, ".", host);
}

StatusOr<S3Location> S3Location::Parse(std::string_view url) {
  url.remove_prefix(std::string_view("s3://").size());
  const size_t slash = std::min(url.find('/'), url.size());
  if (!IsPlainName(url.substr(0, slash))) {
    return InvalidArgument("an S3 address is s3://BUCKET/PREFIX, and that is not a bucket's name");
  }
  return S3Location{std::string(url.substr(0, slash)),
                    std::string(url.substr(std::min(slash + 1, url.size())))};
}

std::string RegionAdvice(const HttpResponse& response, const S3Signing& config) {
  if (!IsPlainName(response.bucket_region) || response.bucket_region == config.region) return "";
  return Cat("; the bucket is in ", response.bucket_region,
             ", so set AWS_REGION=", response.bucket_region);
}

}  // namespace artifact_bloom
