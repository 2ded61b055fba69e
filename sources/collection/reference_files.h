#pragma once

#include <vector>

#include "sources/collection/file_tree.h"
#include "src/digest/algorithm.h"

namespace artifact_bloom {

// How to read the files of one --references, and where their digests go. The functions are called
// from several threads at once.
struct ReferenceReading {
  Algorithm algorithm;
  // The patterns of --ignore-references.
  std::span<const std::string> ignored;
  size_t concurrency = 1;
  std::stop_token stop;
  // Whether the caller goes on to read the blobs that an OCI index names. If not, one is refused.
  bool follows_indexes = false;
  // Takes some of a file's digests. With `asks`, it returns whether any of them is known.
  std::function<StatusOr<bool>(std::span<const Digest> digests, bool asks)> take;
  // Gets the address of each file that is read.
  std::function<Status(const std::string& address)> note_file;
};

// Reads every file of the tree, each by itself, and returns whether any names a digest. It includes
// every manifest that was whole before the call and still exists, also if that is renamed
// meanwhile. It fails on a file that may name digests which it cannot see.
StatusOr<bool> ReadReferenceFiles(FileTree& tree, const ReferenceReading& reading);

}  // namespace artifact_bloom
