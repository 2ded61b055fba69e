#pragma once

#include <functional>
#include <optional>
#include <string>
#include <thread>

#include "postgres/client/pool.h"

namespace artifact_bloom {

// Passes on the NOTIFY of each new version, and nullopt when some may have been missed. It only
// saves time: the poll finds every change without it.
std::jthread StartListener(Pool& pool,
                           std::function<void(const std::optional<std::string>& catalog)> wake);

}  // namespace artifact_bloom
