#pragma once

#include <vector>

#include "src/feed/source.h"

namespace artifact_bloom {

// Each gives one event for each record. One that says nothing about a blob's existence is empty.
// A body with a record that is not understood is refused whole, since its sender would take a
// success for the event's being recorded.

// S3 notifications as MinIO, Ceph and Amazon post them, as EventBridge wraps them, and as the
// text of messages of SQS and SNS.
StatusOr<std::vector<StoreEvent>> ParseS3Events(std::string_view json);
// The notifications of a Docker registry.
StatusOr<std::vector<StoreEvent>> ParseRegistryEvents(std::string_view json);

}  // namespace artifact_bloom
