#include "platform/http_client.h"

#include <curl/curl.h>

#include <algorithm>
#include <mutex>

#include "src/digest/digest.h"

namespace artifact_bloom {
namespace {

using HeaderList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;

size_t AppendToBody(const char* data, size_t /*one*/, size_t size, void* target) {
  constexpr size_t kLargestBody = 16 << 20;
  auto& body = *static_cast<std::string*>(target);
  body.append(data, size);
  return body.size() > kLargestBody ? 0 : size;
}

int AbortIfStopped(void* stop, curl_off_t /*unused*/, curl_off_t /*unused*/, curl_off_t /*unused*/,
                   curl_off_t /*unused*/) {
  return static_cast<const std::stop_token*>(stop)->stop_requested() ? 1 : 0;
}

HeaderList Sign(CURL* curl, const S3Signing& s3, const std::vector<std::string>& others) {
  HeaderList headers(nullptr, curl_slist_free_all);
  if (!s3.ca_bundle.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, s3.ca_bundle.c_str());
  // A key may have a name such as "..".
  curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
  const auto add = [&](const std::string& header) {
    headers.reset(curl_slist_append(headers.release(), header.c_str()));
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  };
  for (const std::string& header : others) add(header);
  if (s3.access_key.empty()) return headers;
  add("x-amz-content-sha256: " + Sha256::Of("").Hex());
  if (!s3.session_token.empty()) add("x-amz-security-token: " + s3.session_token);
  curl_easy_setopt(curl, CURLOPT_AWS_SIGV4, Cat("aws:amz:", s3.region, ":s3").c_str());
  curl_easy_setopt(curl, CURLOPT_USERNAME, s3.access_key.c_str());
  curl_easy_setopt(curl, CURLOPT_PASSWORD, s3.secret_key.c_str());
  return headers;
}

HeaderList Authorize(CURL* curl, const std::string& authorization) {
  HeaderList headers(nullptr, curl_slist_free_all);
  if (authorization.empty()) return headers;
  headers.reset(curl_slist_append(nullptr, ("Authorization: " + authorization).c_str()));
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  return headers;
}

// Empty if the response has none.
std::string HeaderOf(CURL* curl, const char* name) {
  curl_header* header = nullptr;
  return curl_easy_header(curl, name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value
                                                                                 : "";
}

CURL* NewHandle() {
  static std::once_flag once;
  std::call_once(once, [] { curl_global_init(CURL_GLOBAL_DEFAULT); });
  return curl_easy_init();
}

}  // namespace

std::string PercentEncode(std::string_view text) {
  if (text.empty()) return "";  // libcurl would take a length of 0 to mean strlen.
  const std::unique_ptr<char, decltype(&curl_free)> encoded(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  return encoded.get();
}

std::string PercentDecode(const std::string& text) {
  int size = 0;
  const std::unique_ptr<char, decltype(&curl_free)> decoded(
      curl_easy_unescape(nullptr, text.c_str(), static_cast<int>(text.size()), &size), curl_free);
  return {decoded.get(), static_cast<size_t>(size)};
}

std::string FormDecode(std::string text) {
  std::ranges::replace(text, '+', ' ');
  return PercentDecode(text);
}

std::string HostOfUrl(const std::string& url) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parts(curl_url(), curl_url_cleanup);
  char* host = nullptr;
  if (curl_url_set(parts.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK ||
      curl_url_get(parts.get(), CURLUPART_HOST, &host, 0) != CURLUE_OK) {
    return "";
  }
  return ToLower(std::unique_ptr<char, decltype(&curl_free)>(host, curl_free).get());
}

HttpClient::HttpClient() : handle_(NewHandle(), curl_easy_cleanup) {}

// NOLINTBEGIN(google-runtime-int): libcurl's options are longs.
StatusOr<HttpResponse> HttpClient::Send(const HttpRequest& request, const std::stop_token& stop) {
  CURL* curl = handle_.get();
  HttpResponse response;
  curl_easy_reset(curl);
  curl_easy_setopt(curl, CURLOPT_URL, request.url.c_str());
  curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
  curl_easy_setopt(curl, CURLOPT_NOBODY, request.method == HttpRequest::Method::kHead ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION,
                   request.s3 == nullptr && !request.asks_for_credentials ? 1L : 0L);
  curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 5L);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "artifact-bloom");
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, 10L);
  curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout / 1ms));
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, AppendToBody);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &response.body);
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, AbortIfStopped);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &stop);
  const HeaderList headers = request.s3 == nullptr ? Authorize(curl, request.authorization)
                                                   : Sign(curl, *request.s3, request.headers);
  if (request.method == HttpRequest::Method::kDelete) {
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, "DELETE");
  } else if (request.method == HttpRequest::Method::kPut) {
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, "PUT");
    curl_easy_setopt(curl, CURLOPT_POSTFIELDSIZE, static_cast<long>(request.body.size()));
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.body.c_str());
  } else if (!request.form.empty()) {
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request.form.c_str());
  } else if (request.asks_for_credentials) {
    curl_easy_setopt(curl, CURLOPT_NOPROXY, "*");
  }
  if (const CURLcode code = curl_easy_perform(curl); code != CURLE_OK) {
    return Unavailable(curl_easy_strerror(code));
  }
  long status = 0;
  long redirects = 0;
  const char* final_url = nullptr;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
  curl_easy_getinfo(curl, CURLINFO_REDIRECT_COUNT, &redirects);
  curl_easy_getinfo(curl, CURLINFO_EFFECTIVE_URL, &final_url);
  curl_off_t length = -1;
  curl_easy_getinfo(curl, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
  response.status = status;
  response.content_length = length;
  if (redirects > 0 && final_url != nullptr) response.redirected_to = final_url;
  response.bucket_region = HeaderOf(curl, "x-amz-bucket-region");
  response.etag = HeaderOf(curl, "ETag");
  response.date_unix_s = curl_getdate(HeaderOf(curl, "Date").c_str(), nullptr);
  return response;
}
// NOLINTEND(google-runtime-int)

}  // namespace artifact_bloom
