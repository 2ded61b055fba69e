#pragma once

#include <functional>
#include <string>

#include "server/options.h"

namespace artifact_bloom {

// Refuses options that cannot work or are unsafe, before anything is started.
Status CheckServerOptions(const ServerOptions& options);

// Is asked a few times a second. Gives the feeds if they have been read again since the last call.
using FeedReloader = std::function<std::optional<StatusOr<FeedsByCatalog>>()>;

// Serves until `stop`, and then drains. `options` have passed the check above.
Status RunServer(const ServerOptions& options, const FeedReloader& reload_feeds,
                 const std::stop_token& stop);

}  // namespace artifact_bloom
