#pragma once

#include <string>

#include "postgres/client/pool.h"
#include "src/service/existence_service.h"

namespace artifact_bloom {

// Everything that docs/metrics.md lists, in Prometheus's text format.
std::string RenderMetrics(const Registry& registry, const ExistenceService& service,
                          const Pool& primary);

}  // namespace artifact_bloom
