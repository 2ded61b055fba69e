#pragma once

#include <filesystem>

#include "sources/digest_receiver.h"

// Both follow symbolic links, go in order of name, and fail on a subfolder that cannot be read.
namespace artifact_bloom {

// Takes digests from the paths of a store's files.
Status ReadFolder(const std::filesystem::path& folder, DigestReceiver& receiver);

// Hashes a file, or every file in a folder, on all cores.
Status HashFiles(const std::filesystem::path& root, DigestReceiver& receiver);

}  // namespace artifact_bloom
