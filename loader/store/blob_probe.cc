#include "loader/store/blob_probe.h"

#include "loader/store/store_path.h"
#include "src/util/retry.h"

namespace artifact_bloom {

StatusOr<bool> BlobProbe::Holds(const std::string& place, const Digest& digest, HttpClient& client,
                                const std::stop_token& stop) const {
  AB_ASSIGN_OR_RETURN(const HttpResponse response, Head(place, client, stop));
  // A redirect to a login page would confirm every digest.
  const std::string_view final_url = response.redirected_to;
  if (!final_url.empty() &&
      !final_url.substr(0, final_url.find('?')).contains(digest.Hex().substr(8))) {
    return Unavailable("the store redirected to an address that does not name the digest");
  }
  if (response.status == 404) return false;
  if (response.status == 200) return response.content_length != 0 || IsEmptyBlob(digest);
  return Unavailable("the store answered HTTP ", response.status, Advice(response));
}

Status BlobProbe::CheckExists(HttpClient& client, const std::stop_token& stop) const {
  if (!bucket_) return OkStatus();
  AB_ASSIGN_OR_RETURN(const HttpResponse response, Head("", client, stop));
  if (response.status == 200) return OkStatus();
  return Unavailable("the store's bucket is missing or closed: HTTP ", response.status,
                     Advice(response));
}

std::string BlobProbe::Advice(const HttpResponse& response) const {
  if (!bucket_) return "";
  std::string advice = bucket_->RegionAdvice(response);
  if (!advice.empty() || response.status != 403) return advice;
  return "; it needs s3:GetObject, and s3:ListBucket, without which a missing key is 403 too";
}

StatusOr<HttpResponse> BlobProbe::Head(const std::string& place, HttpClient& client,
                                       const std::stop_token& stop) const {
  // A busy store fails one request in some hundreds, and a batch makes a thousand.
  constexpr int kAttempts = 4;
  constexpr auto kHead = HttpRequest::Method::kHead;
  return Retry(kAttempts, {50ms, 1s}, stop, [&]() -> StatusOr<HttpResponse> {
    StatusOr<HttpResponse> response =
        bucket_ ? bucket_->Send(kHead, place, "", client, stop) : client.Send({kHead, place}, stop);
    AB_RETURN_IF_ERROR(WithContext(response.status(), "cannot reach the store"));
    return response->may_pass() ? Unavailable("the store answered HTTP ", response->status)
                                : response;
  });
}

}  // namespace artifact_bloom
