#pragma once

#include <optional>
#include <string>

#include "src/digest/digest.h"

namespace artifact_bloom {

// A layout says where a source keeps any blob. It is the path that the empty blob would have there,
// relative to the source.

// A sync records where it found blobs, so that an event knows where else a copy may be. It records
// each such layout as the path that the empty blob would have there, relative to the source. This
// gives the layout of one blob's path, or nothing if the path does not end in the digest, in lower
// case.
std::optional<std::string> LayoutOf(std::string_view path, const Digest& digest);
std::optional<std::string> PathIn(std::string_view layout, const Digest& digest);

// The layout of a Docker registry, for a source that is the registry's root or a folder on the way
// to its blobs. `root` is empty or ends with a slash.
std::string RegistryLayout(std::string_view root);

// Whether a relative path stays where it is however a server or a file system reads it.
bool IsPlainPath(std::string_view path);

}  // namespace artifact_bloom
