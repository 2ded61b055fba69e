#pragma once

#include <filesystem>

#include "loader/collector.h"

// Both follow symbolic links, go in order of name, and fail on a subfolder that cannot be read.
namespace artifact_bloom {

// Takes digests from the paths of a store's files.
Status ReadFolder(const std::filesystem::path& folder, Collector& collector);

// Hashes a file, or every file in a folder, on all cores.
Status HashFiles(const std::filesystem::path& root, Collector& collector);

}  // namespace artifact_bloom
