#pragma once

#include <string>

#include "sources/store/s3_credentials.h"

namespace artifact_bloom {

// Adds the query of AWS's Signature Version 4 to a URL that has none, and whose path is encoded.
// libcurl can sign only in headers, and such a signature stays valid for a quarter of an hour.
std::string PresignS3Url(std::string_view method, const std::string& url, const S3Keys& keys,
                         std::string_view region, absl::Time signed_at, std::chrono::seconds life);

}  // namespace artifact_bloom
