#pragma once

#include <vector>

#include "src/feed/source.h"

namespace artifact_bloom {

// Each gives one event for each record. One that says nothing about a blob's existence is empty.

// S3 notifications as MinIO, Ceph and Amazon post them, and as EventBridge wraps them.
StatusOr<std::vector<StoreEvent>> ParseS3Events(std::string_view json);
// The notifications of a Docker registry.
StatusOr<std::vector<StoreEvent>> ParseRegistryEvents(std::string_view json);

}  // namespace artifact_bloom
