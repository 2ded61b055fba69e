#pragma once

#include <grpcpp/impl/service_type.h>

#include <memory>

#include "loader/catalog/change_log.h"
#include "server/access_control.h"
#include "src/serving/registry.h"

namespace artifact_bloom {

// Serves CatalogService on gRPC's blocking threads, apart from those that answer reads.
std::unique_ptr<grpc::Service> MakeCatalogRpcs(Registry& registry, PostgresSource& source,
                                               Pool& primary, const AccessControl& access);

}  // namespace artifact_bloom
