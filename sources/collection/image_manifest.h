#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "src/digest/algorithm.h"

namespace artifact_bloom {

// What an OCI or Docker manifest, or an index, says about other blobs.
struct ImageManifest {
  // The OCI distribution specification lets a registry refuse a larger one.
  static constexpr size_t kLargest = 4 << 20;

  // Fails unless `content` is a manifest.
  static StatusOr<ImageManifest> Parse(std::string_view content);

  // Every SHA-256 that it needs: its config, its layers, and its children.
  std::vector<Digest> parts;
  // Those of the parts that are manifests themselves.
  std::vector<Digest> children;
  // The manifest that this one refers to, as a signature does. It does not need that one.
  std::optional<Digest> subject;
};

}  // namespace artifact_bloom
