#pragma once

#include "server/grpc/dispatcher.h"
#include "server/grpc/receive_gate.h"
#include "src/service/admin/catalog_service.h"
#include "src/service/write/write_service.h"

namespace artifact_bloom {

// Adds the methods of CatalogService. An import ends if its client is silent for
// `import_idle_timeout`.
void AddCatalogRpcs(Dispatcher& dispatcher, CatalogService& service, WriteService& writes,
                    ReceiveGate& gate, Duration import_idle_timeout);

}  // namespace artifact_bloom
