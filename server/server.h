#pragma once

#include <functional>
#include <string>

#include "server/options.h"

namespace artifact_bloom {

// Refuses options that cannot work or are unsafe, before anything is started.
Status CheckServerOptions(const ServerOptions& options);

// Serves until `stop`, and then drains. `options` have passed the check above.
Status RunServer(const ServerOptions& options, const std::stop_token& stop);

}  // namespace artifact_bloom
