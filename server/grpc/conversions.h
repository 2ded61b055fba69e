#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/status.h>

#include "server/calls/wire.h"

// Translates between gRPC's own types and those of src/. server/calls/wire.h does it for messages.
namespace artifact_bloom {

inline constexpr const char* kCatalogService = "artifact_bloom.v1.CatalogService";

grpc::Status ToGrpc(const Status& status);
TimePoint DeadlineOf(const grpc::ServerContext& context);

}  // namespace artifact_bloom
