#pragma once

#include <filesystem>
#include <memory>

#include "src/snapshot/archive.h"

namespace artifact_bloom {

// Errors name the path.
StatusOr<LabelledFilter> ReadSnapshotFile(const std::filesystem::path& path, uint64_t max_bytes);
Status WriteSnapshotFile(const std::filesystem::path& path, const LabelledFilter& content);
StatusOr<std::shared_ptr<const DigestFile>> OpenDigestFile(const std::filesystem::path& path);

// Keeps CATALOG.abf and CATALOG.abd in `folder`, which is created if it is missing.
StatusOr<std::unique_ptr<SnapshotArchive>> OpenSnapshotFolder(const std::filesystem::path& folder);

}  // namespace artifact_bloom
