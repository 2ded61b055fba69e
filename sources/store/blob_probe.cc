#include "sources/store/blob_probe.h"

#include "sources/store/store_path.h"
#include "src/util/retry.h"

namespace artifact_bloom {
namespace {

// A busy store fails one request in some hundreds, and a batch makes a thousand.
StatusOr<HttpResponse> SendUntilAnswered(const std::function<StatusOr<HttpResponse>()>& send,
                                         const std::stop_token& stop) {
  constexpr int kAttempts = 4;
  return Retry(kAttempts, {50ms, 1s}, stop, [&]() -> StatusOr<HttpResponse> {
    StatusOr<HttpResponse> response = send();
    AB_RETURN_IF_ERROR(WithContext(response.status(), "cannot reach the store"));
    return response->may_pass() ? Unavailable("the store answered HTTP ", response->status)
                                : response;
  });
}

}  // namespace

StatusOr<bool> HoldsOnDisk(const std::string& path, const Digest& digest) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (!error) return size > 0 || IsEmptyBlob(digest);
  if (error == std::errc::no_such_file_or_directory || error == std::errc::not_a_directory ||
      error == std::errc::is_a_directory) {
    return false;
  }
  return Unavailable("cannot read ", path, ": ", error);
}

Status CheckMounted(const std::filesystem::path& folder) {
  std::error_code error;
  if (!std::filesystem::is_empty(folder, error) && !error) return OkStatus();
  return Unavailable(folder, " is empty or cannot be read; check the mount");
}

StatusOr<bool> BlobProbe::Holds(const std::string& address, const Digest& digest,
                                HttpClient& client, const std::stop_token& stop) const {
  if (!bucket_ && address.starts_with('/')) return HoldsOnDisk(address, digest);
  const auto head = [&] {
    constexpr auto kHead = HttpRequest::Method::kHead;
    return bucket_ ? bucket_->Send(kHead, address, "", client, stop)
                   : client.Send({kHead, address}, stop);
  };
  AB_ASSIGN_OR_RETURN(const HttpResponse response, SendUntilAnswered(head, stop));
  // A redirect to a login page would confirm every digest.
  const std::string_view final_url = response.redirected_to;
  // Every algorithm has these digits, and no layout puts them in the names of folders.
  if (!final_url.empty() &&
      !final_url.substr(0, final_url.find('?')).contains(digest.Hex().substr(8, 24))) {
    return Unavailable("the store redirected to an address that does not name the digest");
  }
  if (response.status == 404) return false;
  if (response.status == 200) return response.content_length != 0 || IsEmptyBlob(digest);
  return Unavailable("the store answered HTTP ", response.status, Advice(response));
}

Status BlobProbe::CheckExists(const std::string& prefix, HttpClient& client,
                              const std::stop_token& stop) const {
  if (!bucket_)
    return prefix.starts_with('/') ? CheckMounted(prefix.substr(0, prefix.rfind('/') + 1))
                                   : OkStatus();
  const std::string query = "list-type=2&max-keys=1&prefix=" + PercentEncode(prefix);
  const auto list = [&] {
    return bucket_->Send(HttpRequest::Method::kGet, "", query, client, stop);
  };
  AB_ASSIGN_OR_RETURN(const HttpResponse response, SendUntilAnswered(list, stop));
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

}  // namespace artifact_bloom
