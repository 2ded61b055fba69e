#pragma once

#include <vector>

#include "sources/collection/blob_index.h"
#include "sources/collection/file_tree.h"
#include "sources/collection/registry_index.h"
#include "sources/store/layouts.h"

namespace artifact_bloom {

// Where a collector finds the stored blobs and the references: the options of `collect`.
struct ListingSources {
  // At most one of `store` and `stored_command`.
  std::string store;
  // They have the catalog's algorithm, also without a `store`.
  Layouts layouts;
  std::string stored_command;
  // Whether `store` is the root of a Docker registry, whose repositories hold the references.
  bool is_registry = false;
  bool deletes_untagged = false;
  // Otherwise, one of `references` and `referenced_command`.
  std::vector<std::string> references;
  std::vector<std::string> ignored_references;
  std::string referenced_command;
  // Whether no blob of the store names another, so that none needs to be opened.
  bool has_opaque_blobs = false;
  // Whether one of several `references` may have no file.
  bool may_be_empty = false;
  uint64_t concurrency = 16;
};

// What a listing of the store has found besides blobs that may be deleted.
struct StoreFindings {
  // Files that are no blob, such as an unfinished upload.
  uint64_t strays = 0;
  UnmatchedFiles unmatched;
  // Blobs behind a symbolic link to a folder, which deleting does not follow.
  uint64_t behind_links = 0;
};

// The files that go with one digest.
struct BlobFiles {
  // What says that the store has the blob. These must be gone before the blob is.
  std::vector<std::string> links;
  std::vector<std::string> copies;
  // Of all copies.
  uint64_t bytes = 0;
};

// Makes the listings of a collector's run. Use it from one thread.
class Lister {
 public:
  // Gets what is being counted, such as "stored blobs listed", and the count. Any thread may call
  // it.
  using Progress = std::function<void(std::string_view label, uint64_t count)>;

  // Checks the sources, and lists nothing yet. `sources` must outlive the lister.
  static StatusOr<std::unique_ptr<Lister>> Open(const ListingSources& sources);

  Algorithm algorithm() const { return sources_.layouts.algorithm(); }
  bool lists_store() const { return store_ != nullptr || !sources_.stored_command.empty(); }
  // Null unless the sources name a store.
  FileTree* store() const { return store_.get(); }

  // Lists the store, and then the references. Each call begins afresh.
  Status List(ListingSink& sink, const Progress& progress, const std::stop_token& stop);

  // These two describe the last listing. The second requires a store.
  const StoreFindings& findings() const { return findings_; }
  StatusOr<BlobFiles> FilesOf(const Digest& digest);

 private:
  class Pass;

  explicit Lister(const ListingSources& sources) : sources_(sources) {}

  const ListingSources& sources_;
  std::unique_ptr<FileTree> store_;
  std::vector<std::unique_ptr<FileTree>> references_;
  std::unique_ptr<BlobIndex> index_;
  std::optional<RegistryIndex> registry_;
  StoreFindings findings_;
};

}  // namespace artifact_bloom
