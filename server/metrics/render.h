#pragma once

#include <optional>
#include <string>

#include "postgres/client/pool.h"
#include "src/service/services.h"

namespace artifact_bloom {

// Everything that docs/metrics.md lists, in Prometheus's text format.
std::string RenderMetrics(Services& services, const Pool& primary, const Gatekeeper& gatekeeper,
                          std::optional<int64_t> certificate_expiry, size_t most_catalogs);

}  // namespace artifact_bloom
