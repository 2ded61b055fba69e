#pragma once

#include <filesystem>
#include <string>

#include "src/util/status.h"

namespace artifact_bloom {

// The folder with initdb and postgres, which Debian keeps off PATH. `major` is the version that
// existing data needs; if it is empty, the newest one is taken.
StatusOr<std::filesystem::path> FindPostgresPrograms(const std::string& major);

}  // namespace artifact_bloom
