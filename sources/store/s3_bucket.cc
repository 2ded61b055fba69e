#include "sources/store/s3_bucket.h"

#include <absl/strings/str_replace.h>

#include <cstdlib>

#include "sources/store/aws_profile.h"
#include "sources/store/s3_presigning.h"

namespace artifact_bloom {
namespace {

bool IsPlainName(std::string_view name) { return !name.empty() && PercentEncode(name) == name; }

StatusOr<std::string> BucketUrl(const std::string& bucket, const std::string& region,
                                std::string endpoint, AwsProfile& profile) {
  const char* setting = endpoint.empty() ? "AWS_ENDPOINT_URL" : "the endpoint";
  if (endpoint.empty()) endpoint = FirstVariable({"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"});
  if (endpoint.empty() && !profile["services"].empty()) {
    return FailedPrecondition(
        "the AWS profile uses services, which is not supported; give it an endpoint_url, or set "
        "AWS_ENDPOINT_URL");
  }
  if (endpoint.empty()) {
    endpoint = profile["endpoint_url"];
    setting = "the AWS profile's endpoint_url";
  }
  if (endpoint.empty()) {
    const std::string host =
        Cat("s3.", region, ".amazonaws.com", region.starts_with("cn-") ? ".cn" : "");
    // Amazon's certificate does not cover a host name with more dots.
    return bucket.contains('.') ? Cat("https://", host, "/", bucket)
                                : Cat("https://", bucket, ".", host);
  }
  if (!endpoint.starts_with("http://") && !endpoint.starts_with("https://"))
    return InvalidArgument(setting, " must start with http:// or https://");
  while (endpoint.ends_with('/')) endpoint.pop_back();
  return Cat(endpoint, "/", bucket);
}

}  // namespace

StatusOr<S3Location> S3Location::Parse(std::string_view url) {
  url.remove_prefix(std::string_view("s3://").size());
  const size_t slash = std::min(url.find('/'), url.size());
  if (!IsPlainName(url.substr(0, slash))) {
    return InvalidArgument("an S3 address is s3://BUCKET/PREFIX, and that is not a bucket's name");
  }
  return S3Location{std::string(url.substr(0, slash)),
                    std::string(url.substr(std::min(slash + 1, url.size())))};
}

StatusOr<S3Bucket> S3Bucket::Open(const std::string& name, const S3Overrides& overrides) {
  if (name.ends_with("--x-s3") || name.ends_with("--xa-s3")) {
    return InvalidArgument(name,
                           " is a directory bucket (S3 Express One Zone), and those are not "
                           "supported; use a general purpose bucket, or a listing in a file");
  }
  AB_ASSIGN_OR_RETURN(AwsProfile profile, ReadSharedProfile(overrides.profile));
  S3Bucket bucket;
  bucket.region_ = overrides.region.empty() ? FirstVariable({"AWS_REGION", "AWS_DEFAULT_REGION"},
                                                            profile["region"].c_str())
                                            : overrides.region;
  if (bucket.region_.empty()) bucket.region_ = "us-east-1";
  if (!IsPlainName(bucket.region_))
    return InvalidArgument(Quoted(bucket.region_), " is not an AWS region");
  bucket.ca_bundle_ = FirstVariable({"AWS_CA_BUNDLE"}, profile["ca_bundle"].c_str());
  AB_ASSIGN_OR_RETURN(bucket.url_, BucketUrl(name, bucket.region_, overrides.endpoint, profile));
  AB_ASSIGN_OR_RETURN(bucket.credentials_, S3Credentials::Find(overrides.profile, bucket.region_));
  return bucket;
}

StatusOr<HttpResponse> S3Bucket::Send(HttpRequest::Method method, std::string_view key,
                                      std::string_view query, HttpClient& client,
                                      const std::stop_token& stop,
                                      std::vector<std::string> headers) const {
  AB_ASSIGN_OR_RETURN(const S3Keys keys, credentials_->Current(stop));
  const S3Signing signing{keys.access_key, keys.secret_key, keys.session_token, region_,
                          ca_bundle_};
  AB_ASSIGN_OR_RETURN(
      HttpResponse response,
      client.Send({.method = method,
                   .url = Cat(url_, "/", EncodeS3Key(key), query.empty() ? "" : "?", query),
                   .s3 = &signing,
                   .headers = std::move(headers)},
                  stop));
  // S3 answers 400 to a token that has expired.
  const bool is_refused = response.status == 400 || response.status == 403;
  if (is_refused && credentials_->ReplaceRefused(keys, stop))
    return Unavailable("the keys were renewed during the request");
  return response;
}

StatusOr<HttpResponse> S3Bucket::Send(const Expiring& request, HttpClient& client,
                                      const std::stop_token& stop) const {
  AB_ASSIGN_OR_RETURN(const S3Keys keys, credentials_->Current(stop));
  if (keys.access_key.empty()) {
    return FailedPrecondition(
        "deleting from a bucket needs credentials, since only a signed request can expire; set "
        "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or name a profile");
  }
  const bool is_put = request.method == HttpRequest::Method::kPut;
  const std::string url =
      PresignS3Url(is_put ? "PUT" : "DELETE", Cat(url_, "/", EncodeS3Key(request.key)), keys,
                   region_, request.signed_at, request.life);
  const S3Signing signed_already{.ca_bundle = ca_bundle_};
  HttpRequest http{
      .method = request.method, .url = url, .s3 = &signed_already, .body = request.body};
  if (is_put) http.headers = {"Content-Type: text/plain"};
  return client.Send(http, stop);
}

std::string S3Bucket::RegionAdvice(const HttpResponse& response) const {
  if (!IsPlainName(response.bucket_region) || response.bucket_region == region_) return "";
  return Cat("; the bucket is in ", response.bucket_region,
             ", so set AWS_REGION=", response.bucket_region);
}

std::string EncodeS3Key(std::string_view key) {
  return absl::StrReplaceAll(PercentEncode(key), {{"%2F", "/"}});
}

}  // namespace artifact_bloom
