#pragma once

#include <span>
#include <vector>

#include "platform/scratch_database.h"
#include "sources/collection/listing_sink.h"

namespace artifact_bloom {

// What one listing has found in a store: each blob's digest and place. It is kept on disk, so that
// a store of any size takes little memory. Not thread-safe.
class BlobIndex {
 public:
  struct Blob {
    Digest digest;
    // Below the store's root. Both are unknown if a command has listed the blob.
    std::string path;
    uint64_t size = 0;
    bool is_protected = false;
  };

  static StatusOr<BlobIndex> Create();

  Status Add(const Blob& blob);
  // Leaves out every blob whose path starts with this, whenever it is added.
  Status Exclude(std::string_view folder);
  // Ends the listing, and passes it on. The functions below require this.
  Status Finish(ListingSink& sink);

  StatusOr<bool> HasAny(std::span<const Digest> digests);
  // The copies of its blob that may be deleted. A store may have it in several places.
  StatusOr<std::vector<Blob>> CopiesOf(const Digest& digest);

  Status NoteReferences(std::span<const Digest> digests);
  // Some of the blobs that were noted as referenced and have at most `most_bytes`. Each digest is
  // given once. An empty result says that none is left, unless more references are noted.
  StatusOr<std::vector<Blob>> TakeReferenced(uint64_t most_bytes);

 private:
  explicit BlobIndex(ScratchDatabase database) : database_(std::move(database)) {}

  StatusOr<std::vector<Blob>> ReadQueue();

  ScratchDatabase database_;
  int64_t last_taken_ = 0;
};

}  // namespace artifact_bloom
