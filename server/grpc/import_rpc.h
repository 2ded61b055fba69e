#pragma once

#include "server/grpc/call.h"
#include "src/service/write/write_service.h"

namespace artifact_bloom {

// Passes one stream's messages to an import session, each only when the one before is staged.
void ServeImport(const std::shared_ptr<StreamCall>& call, const Caller& caller,
                 WriteService& service, Duration idle_timeout);

}  // namespace artifact_bloom
