#include "loader/store/confirm_target.h"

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
      Head(s3_ ? Cat(bucket_url_, "/", PercentEncode(place, "/")) : place, client, stop));
  // A redirect to a login page would confirm every digest.
  const std::string_view final_url = response.redirected_to;
  if (!final_url.empty() &&
      !final_url.substr(0, final_url.find('?')).contains(digest.Hex().substr(8))) {
    return Unavailable("the store redirected to an address that does not name the digest");
  }
  if (response.status == 200 || response.status == 404) return response.status == 200;
  return Unavailable("the store answered HTTP ", response.status);
}

Status ConfirmTarget::CheckExists(HttpClient& client, const std::stop_token& stop) const {
  if (!s3_) return OkStatus();
  AB_ASSIGN_OR_RETURN(const HttpResponse response, Head(bucket_url_ + "/", client, stop));
  if (response.status == 200) return OkStatus();
  return Unavailable("the store's bucket is missing or closed: HTTP ", response.status);
}

StatusOr<HttpResponse> ConfirmTarget::Head(std::string url, HttpClient& client,
                                           const std::stop_token& stop) const {
  auto response =
      client.Send({HttpRequest::Method::kHead, std::move(url), s3_ ? &*s3_ : nullptr, 10s}, stop);
  if (!response.ok()) return WithContext(response.status(), "cannot reach the store");
  return response;
}

}  // namespace artifact_bloom
