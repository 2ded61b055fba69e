#pragma once

#include <optional>
#include <string_view>

#include "src/digest/digest.h"

namespace artifact_bloom {

// The digest of the content at a path in an OCI layout, a Docker registry, a Bazel or bazel-remote
// cache, or Git LFS or Pulp storage. Unset for every other file, even one whose name looks like a
// digest. An error if the path is where content belongs but names no SHA-256.
std::optional<StatusOr<Digest>> DigestOfStorePath(std::string_view path);

// Whether the path is a key in a Bazel cache that is not the digest of its content.
bool IsActionCachePath(std::string_view path);

}  // namespace artifact_bloom
