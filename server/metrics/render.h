#pragma once

#include <string>

#include "postgres/client/pool.h"
#include "src/service/services.h"

namespace artifact_bloom {

// Everything that docs/metrics.md lists, in Prometheus's text format.
std::string RenderMetrics(Services& services, const Pool& primary);

}  // namespace artifact_bloom
