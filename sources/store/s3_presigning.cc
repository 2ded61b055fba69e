#include "sources/store/s3_presigning.h"

#include <openssl/hmac.h>

#include "platform/http_client.h"
#include "src/digest/digest.h"

namespace artifact_bloom {
namespace {

std::string HmacSha256(std::string_view key, std::string_view message) {
  Digest code{};
  HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), AsBytes(message).data(),
       message.size(), code.bytes.data(), nullptr);
  return std::string(AsText(code.bytes));
}

}  // namespace

std::string PresignS3Url(std::string_view method, const std::string& url, const S3Keys& keys,
                         std::string_view region, absl::Time signed_at, std::chrono::seconds life) {
  const size_t host_start = url.find("://") + 3;
  const size_t path_start = url.find('/', host_start);
  std::string_view host = std::string_view(url).substr(host_start, path_start - host_start);
  // The Host header leaves out the scheme's usual port.
  if (const std::string_view port = url.starts_with("https") ? ":443" : ":80"; host.ends_with(port))
    host.remove_suffix(port.size());

  const std::string time = absl::FormatTime("%Y%m%dT%H%M%SZ", signed_at, absl::UTCTimeZone());
  const std::string day = time.substr(0, time.find('T'));
  const std::string scope = Cat(day, "/", region, "/s3/aws4_request");
  const std::string query =
      Cat("X-Amz-Algorithm=AWS4-HMAC-SHA256&X-Amz-Credential=",
          PercentEncode(Cat(keys.access_key, "/", scope)), "&X-Amz-Date=", time,
          "&X-Amz-Expires=", life.count(),
          keys.session_token.empty() ? ""
                                     : "&X-Amz-Security-Token=" + PercentEncode(keys.session_token),
          "&X-Amz-SignedHeaders=host");
  const std::string request = Cat(method, "\n", url.substr(path_start), "\n", query,
                                  "\nhost:", host, "\n\nhost\nUNSIGNED-PAYLOAD");

  std::string key = "AWS4" + keys.secret_key;
  for (const std::string_view part :
       std::to_array<std::string_view>({day, region, "s3", "aws4_request"}))
    key = HmacSha256(key, part);
  const std::string signature = HmacSha256(
      key, Cat("AWS4-HMAC-SHA256\n", time, "\n", scope, "\n", Sha256::Of(request).Hex()));
  return Cat(url, "?", query, "&X-Amz-Signature=", ToHex(AsBytes(signature)));
}

}  // namespace artifact_bloom
