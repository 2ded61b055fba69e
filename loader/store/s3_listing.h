#pragma once

#include "loader/collector.h"
#include "loader/store/s3_bucket.h"

namespace artifact_bloom {

// Takes digests from the keys below a location, which names a folder. Returns how many objects
// there are.
StatusOr<uint64_t> ReadS3(const S3Bucket& bucket, const S3Location& location, Collector& collector);

}  // namespace artifact_bloom
