#pragma once

#include "artifact_bloom/v1/catalog.pb.h"
#include "src/serving/coordinator.h"

namespace artifact_bloom {

v1::CatalogStatus StatusOf(Coordinator& catalog);

}  // namespace artifact_bloom
