#pragma once

#include "artifact_bloom/v1/catalog.pb.h"
#include "src/service/admin/catalog_service.h"

namespace artifact_bloom {

v1::CatalogStatus StatusOf(const CatalogReport& report);
v1::GetStatusResponse StatusOf(const ServerReport& report);

}  // namespace artifact_bloom
