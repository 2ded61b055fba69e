#include "sources/collection/bucket_folder.h"

#include "sources/store/s3_page.h"
#include "src/util/retry.h"

namespace artifact_bloom {

ByteStream BucketFolder::Read(const std::string& path, size_t first_bytes,
                              const std::stop_token& stop) {
  constexpr size_t kPieceBytes = 2 << 20;
  return [this, key = prefix_ + path, stop, size = std::min(first_bytes, kPieceBytes),
          offset = uint64_t{0}, etag = std::string(),
          has_ended = false]() mutable -> StatusOr<std::string> {
    if (has_ended) return "";
    const std::string range = Cat("Range: bytes=", offset, "-", offset + size - 1);
    AB_ASSIGN_OR_RETURN(HttpResponse response, Get(key, "", {range}, stop));
    // The range begins at the object's end.
    has_ended = response.status == 416;
    if (has_ended) return "";
    if (response.status == 404) return NotFound("it has gone");
    const bool is_whole = response.status == 200 && offset == 0;
    if (response.status != 206 && !is_whole) return Refusal(response);
    if (offset > 0 && response.etag != etag) return NotFound("it was replaced while it was read");
    etag = response.etag;
    has_ended = is_whole || response.body.size() < size;
    offset += std::exchange(size, size_t{kPieceBytes});
    return std::move(response.body);
  };
}

StatusOr<HttpResponse> BucketFolder::Get(const std::string& key, std::string_view query,
                                         const std::vector<std::string>& headers,
                                         const std::stop_token& stop) {
  constexpr int kAttempts = 6;
  return Retry(kAttempts, {200ms, 5s}, stop, [&]() -> StatusOr<HttpResponse> {
    StatusOr<HttpResponse> response = WithClient([&](HttpClient& client) {
      return bucket_.Send(HttpRequest::Method::kGet, key, query, client, stop, headers);
    });
    AB_RETURN_IF_ERROR(WithContext(response.status(), "cannot reach the store"));
    return response->may_pass() ? Refusal(*response) : response;
  });
}

StatusOr<HttpResponse> BucketFolder::Send(S3Bucket::Expiring request, const std::stop_token& stop) {
  request.key = prefix_ + request.key;
  return WithClient([&](HttpClient& client) { return bucket_.Send(request, client, stop); });
}

Status BucketFolder::Refusal(const HttpResponse& response) const {
  return S3Refusal(response, bucket_);
}

StatusOr<HttpResponse> BucketFolder::WithClient(
    const std::function<StatusOr<HttpResponse>(HttpClient&)>& send) {
  MutexLock lock(mutex_);
  if (idle_clients_.empty()) idle_clients_.push_back(std::make_unique<HttpClient>());
  std::unique_ptr<HttpClient> client = std::move(idle_clients_.back());
  idle_clients_.pop_back();
  lock.Unlock();
  StatusOr<HttpResponse> response = send(*client);
  lock.Lock();
  idle_clients_.push_back(std::move(client));
  return response;
}

}  // namespace artifact_bloom
