#pragma once

#include "server/http/browser_guard.h"
#include "server/http/exchange.h"
#include "src/service/services.h"

namespace artifact_bloom {

// The routes of proto/openapi.yaml. They only translate: every rule is in the services.
HeadHandler HttpRoutes(Services& services, const Gatekeeper& gatekeeper, BrowserGuard guard);

}  // namespace artifact_bloom
