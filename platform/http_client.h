#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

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

// One request to a store, or to a service that gives credentials.
struct HttpRequest {
  enum class Method : uint8_t { kGet, kHead, kPut, kDelete };

  Method method = Method::kGet;
  std::string url;
  // If set, the request is signed, and a redirect is not followed.
  const S3Signing* s3 = nullptr;
  Duration timeout = method == Method::kHead ? 10s : 60s;
  // For a service that gives credentials. No redirect is followed, since it would get the secret.
  // With a form, the request is a POST. Without one, it goes through no proxy.
  bool asks_for_credentials = false;
  std::string form;
  std::string authorization;
  // For S3: further headers, each with its name, and what a PUT sends.
  std::vector<std::string> headers;
  std::string body;
};

// The parts of a response that callers need.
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
  // The server's clock, from its Date header. Negative if it did not say.
  int64_t date_unix_s = -1;
  std::string etag;
};

// Encodes all but the unreserved characters, in upper-case hex, as AWS's signatures require.
std::string PercentEncode(std::string_view text);
// Undoes that, and leaves a plus as it is.
std::string PercentDecode(const std::string& text);
// The same, but takes a plus for a space, as in a form.
std::string FormDecode(std::string text);

// As libcurl reads it, so with brackets around an IPv6 address. Empty if it is no valid URL.
std::string HostOfUrl(const std::string& url);

// Sends HTTP requests with libcurl, and keeps its connections open between them. Not thread-safe,
// so each thread has its own.
class HttpClient {
 public:
  HttpClient();
  // UNAVAILABLE if no answer came. The error never holds the URL, which may have a password.
  StatusOr<HttpResponse> Send(const HttpRequest& request, const std::stop_token& stop);

 private:
  std::unique_ptr<void, void (*)(void*)> handle_;
};

}  // namespace artifact_bloom
