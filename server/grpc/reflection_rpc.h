#pragma once

#include "server/grpc/dispatcher.h"

namespace artifact_bloom {

// Describes the dispatcher's services. gRPC's own reflection would get compressed requests as they
// came, since this server inflates them itself.
void AddReflectionRpc(Dispatcher& dispatcher);

}  // namespace artifact_bloom
