#pragma once

#include <functional>
#include <vector>

#include "platform/scratch_database.h"
#include "sources/collection/file_tree.h"
#include "sources/collection/image_manifest.h"

namespace artifact_bloom {

// What one listing has found in the repositories of a Docker registry, and so which blobs they
// need. It is kept on disk, so that a registry of any size takes little memory. Not thread-safe.
//
// A repository holds only small files named `link`, whose paths name a blob or a tag:
//   _layers/sha256/HEX/link                  it may serve this blob
//   _manifests/revisions/sha256/HEX/link     it has this manifest
//   _manifests/tags/TAG/current/link         the content is the tag's manifest
//   _manifests/tags/TAG/index/sha256/HEX/link   the tag has once named this manifest
class RegistryIndex {
 public:
  // All below the registry's root.
  static constexpr std::string_view kFolder = "docker/registry/v2/";
  static constexpr std::string_view kBlobLayout =
      "docker/registry/v2/blobs/sha256/{hex:0:2}/{hex}/data";

  struct Options {
    // Whether a manifest is kept only for a tag, an index or its subject.
    bool deletes_untagged = false;
    size_t concurrency = 1;
    std::stop_token stop;
    // Gets how many manifests have been read.
    std::function<void(uint64_t)> on_progress;
  };

  // `root` must outlive the index.
  static StatusOr<RegistryIndex> Create(FileTree& root);

  // Whether a path is of unfinished uploads, which the registry purges by itself.
  static bool IsUpload(std::string_view path);
  // Returns false if the file is not in a repository.
  StatusOr<bool> Add(const std::string& path);

  // Ends the listing, reads every manifest, and passes on each digest that must be kept. It fails
  // if a repository has a manifest or a tag that cannot be read.
  Status ListNeeded(const Options& options, const std::function<Status(const Digest&)>& take);
  // Every link to a blob, in any repository. It requires ListNeeded.
  StatusOr<std::vector<std::string>> LinksOf(const Digest& digest);

 private:
  // A manifest to read, with one of the links that say that a repository has it, if there is any.
  struct Unread {
    Digest digest;
    std::string link;
  };

  RegistryIndex(FileTree& root, ScratchDatabase database)
      : root_(&root), database_(std::move(database)) {}

  Status ReadNamingLinks(const Options& options);
  Status ReadManifests(const Options& options);
  Status Record(const Digest& digest, const ImageManifest& manifest);
  // These two are thread-safe. They give nothing for what was deleted since it was listed.
  StatusOr<std::optional<Digest>> ReadLink(const std::string& path,
                                           const std::stop_token& stop) const;
  StatusOr<std::optional<ImageManifest>> ReadManifest(const Unread& unread,
                                                      const std::stop_token& stop) const;

  FileTree* root_;
  ScratchDatabase database_;
};

}  // namespace artifact_bloom
