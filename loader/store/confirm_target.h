#pragma once

#include <optional>
#include <string>

#include "loader/store/s3_config.h"
#include "loader/store/url_template.h"
#include "platform/http_client.h"

namespace artifact_bloom {

// Where one catalog's content can be asked for with HEAD. Immutable.
class ConfirmTarget {
 public:
  // An http, https or s3 URL with placeholders.
  static StatusOr<ConfirmTarget> Parse(std::string_view url);

  // False only for a 404. Every doubt is UNAVAILABLE.
  StatusOr<bool> Holds(const Digest& digest, HttpClient& client, const std::stop_token& stop) const;
  // S3 answers 404 for a missing bucket too, so an absence counts only once this has passed.
  Status CheckExists(HttpClient& client, const std::stop_token& stop) const;

 private:
  std::string Advice(const HttpResponse& response) const;
  StatusOr<HttpResponse> Head(std::string url, HttpClient& client,
                              const std::stop_token& stop) const;

  UrlTemplate template_;
  std::optional<S3Config> s3_;
  std::string bucket_url_;
};

}  // namespace artifact_bloom
