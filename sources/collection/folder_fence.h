#pragma once

#include <filesystem>
#include <memory>

#include "sources/collection/fence.h"

namespace artifact_bloom {

// Each run has a folder of its own in the store. It deletes a blob by renaming it into that folder,
// and unlinking it there. A later run removes that folder, and so every late rename fails.
StatusOr<std::unique_ptr<Fence>> OpenFolderFence(const std::filesystem::path& store, RunPermit& run,
                                                 size_t concurrency);

}  // namespace artifact_bloom
