#pragma once

#include <memory>

#include "sources/collection/bucket_folder.h"
#include "sources/collection/fence.h"

namespace artifact_bloom {

// Every change is a presigned request that expires a few seconds after a time which the store
// itself has given, and after which the run was still renewed. So a later run need only read the
// store's clock, and wait until that has moved on by those seconds and a margin. No other clock
// matters, and nothing has to be remembered that a restore of the database could lose.
std::unique_ptr<Fence> OpenBucketFence(BucketFolder& store, RunPermit& run, size_t concurrency);

}  // namespace artifact_bloom
