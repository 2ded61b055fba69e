#pragma once

#include "sources/digest_receiver.h"
#include "sources/store/s3_bucket.h"

namespace artifact_bloom {

// Takes digests from the keys below a location, which names a folder. Returns how many objects
// there are.
StatusOr<uint64_t> ReadS3(const S3Bucket& bucket, const S3Location& location,
                          DigestReceiver& receiver);

}  // namespace artifact_bloom
