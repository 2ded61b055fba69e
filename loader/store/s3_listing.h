#pragma once

#include <string>

#include "loader/collector.h"

namespace artifact_bloom {

// Takes digests from the keys below s3://BUCKET/PREFIX, where the prefix names a folder.
Status ReadS3(const std::string& url, Collector& collector);

}  // namespace artifact_bloom
