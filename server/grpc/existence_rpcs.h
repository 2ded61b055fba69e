#pragma once

#include "server/grpc/dispatcher.h"
#include "src/service/read/existence_service.h"

namespace artifact_bloom {

// Adds Exists and BatchExists.
void AddExistenceRpcs(Dispatcher& dispatcher, ExistenceService& service);

}  // namespace artifact_bloom
