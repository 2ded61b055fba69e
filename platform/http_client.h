#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "src/util/time.h"

namespace artifact_bloom {

// What signing a request to S3 takes.
struct S3Signing {
  std::string access_key;  // Empty: requests are anonymous.
  std::string secret_key;
  std::string session_token;
  std::string region;
  std::string ca_bundle;
};

struct HttpRequest {
  enum class Method : uint8_t { kGet, kHead };

  Method method = Method::kGet;
  std::string url;
  // If set, the request is signed, and a redirect is not followed.
  const S3Signing* s3 = nullptr;
  Duration timeout = method == Method::kHead ? 10s : 60s;
};

struct HttpResponse {
  // Whether the server is busy or in trouble, so that asking again may help.
  bool may_pass() const { return status >= 500 || status == 429; }

  int64_t status = 0;
  std::string body;
  // Empty unless a redirect was followed.
  std::string redirected_to;
  // From S3's header, or empty.
  std::string bucket_region;
  // Negative if the server did not say.
  int64_t content_length = -1;
};

// As SigV4 wants it: upper-case hex for everything but unreserved characters.
std::string PercentEncode(std::string_view text);
// Undoes that, and takes a plus for a space.
std::string FormDecode(std::string text);

// Keeps its connections open between requests. Not thread-safe.
class HttpClient {
 public:
  HttpClient();
  // UNAVAILABLE if no answer came. The error never holds the URL, which may have a password.
  StatusOr<HttpResponse> Send(const HttpRequest& request, const std::stop_token& stop);

 private:
  std::unique_ptr<void, void (*)(void*)> handle_;
};

}  // namespace artifact_bloom
