#pragma once

#include <functional>
#include <span>

#include "sources/store/s3_page.h"

namespace artifact_bloom {

// Gives `take` every object below a prefix once, a page at a time and from one thread at a time.
// With one connection they come in the store's order. With more, the keys are split into ranges at
// prefixes that the pages suggest, and those are listed side by side.
//
// That needs a store that lists in byte order and can start after any key. Unless the ranges are
// found to join without a gap, it fails with ABORTED, and a listing on one connection may succeed.
Status ListBucket(const S3Bucket& bucket, const std::string& prefix, size_t connections,
                  const std::stop_token& stop,
                  const std::function<Status(std::span<const S3Object>)>& take);

}  // namespace artifact_bloom
