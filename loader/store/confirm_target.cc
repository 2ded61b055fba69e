#include "loader/store/confirm_target.h"

#include "absl/strings/str_replace.h"

namespace artifact_bloom {

StatusOr<ConfirmTarget> ConfirmTarget::Parse(std::string_view url) {
  ConfirmTarget target;
  std::string pattern(url);
  if (url.starts_with("s3://")) {
    AB_ASSIGN_OR_RETURN(const S3Config config, S3Config::FromEnvironment());
    AB_ASSIGN_OR_RETURN(const S3Location location, S3Location::Parse(url));
    target.s3_ = config;
    target.bucket_url_ = config.BucketUrl(location.bucket);
    pattern = location.key;
  } else if (!url.starts_with("http://") && !url.starts_with("https://")) {
    return InvalidArgument("it must start with http://, https:// or s3://");
  } else if (url.substr(0, url.rfind('}')).contains('#')) {
    return InvalidArgument("what follows a # is never sent; write it as %23");
  }
  AB_ASSIGN_OR_RETURN(target.template_, UrlTemplate::Parse(pattern));
  return target;
}

StatusOr<bool> ConfirmTarget::Holds(const Digest& digest, HttpClient& client,
                                    const std::stop_token& stop) const {
  const std::string place = template_.Expand(digest);
  AB_ASSIGN_OR_RETURN(
      const HttpResponse response,
      Head(s3_ ? Cat(bucket_url_, "/", absl::StrReplaceAll(PercentEncode(place), {{"%2F", "/"}}))
               : place,
           client, stop));
  // A redirect to a login page would confirm every digest.
  const std::string_view final_url = response.redirected_to;
  if (!final_url.empty() &&
      !final_url.substr(0, final_url.find('?')).contains(digest.Hex().substr(8))) {
    return Unavailable("the store redirected to an address that does not name the digest");
  }
  if (response.status == 404) return false;
  // A failed upload can leave an empty file at a blob's address.
  if (response.status == 200) return response.content_length != 0 || digest == Sha256::Of("");
  return Unavailable("the store answered HTTP ", response.status, Advice(response));
}

Status ConfirmTarget::CheckExists(HttpClient& client, const std::stop_token& stop) const {
  if (!s3_) return OkStatus();
  AB_ASSIGN_OR_RETURN(const HttpResponse response, Head(bucket_url_ + "/", client, stop));
  if (response.status == 200) return OkStatus();
  return Unavailable("the store's bucket is missing or closed: HTTP ", response.status,
                     Advice(response));
}

std::string ConfirmTarget::Advice(const HttpResponse& response) const {
  if (!s3_) return "";
  std::string advice = RegionAdvice(response, *s3_);
  if (!advice.empty() || response.status != 403) return advice;
  return "; it needs s3:GetObject, and s3:ListBucket, without which a missing key is 403 too";
}

StatusOr<HttpResponse> ConfirmTarget::Head(std::string url, HttpClient& client,
                                           const std::stop_token& stop) const {
  // A busy store fails one request in some hundreds, and a batch makes a thousand.
  constexpr int kAttempts = 4;
  const HttpRequest request{HttpRequest::Method::kHead, std::move(url), s3_ ? &*s3_ : nullptr, 10s};
  Backoff backoff(50ms, 1s);
  for (int attempt = 1;; ++attempt) {
    StatusOr<HttpResponse> response = client.Send(request, stop);
    const bool may_pass = !response.ok() || response->status >= 500 || response->status == 429;
    if (may_pass && attempt < kAttempts && SleepFor(backoff.Next(), stop)) continue;
    AB_RETURN_IF_ERROR(WithContext(response.status(), "cannot reach the store"));
    return response;
  }
}

}  // namespace artifact_bloom
