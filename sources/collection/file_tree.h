#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>

#include "platform/decoding.h"
#include "sources/collection/fence.h"

namespace artifact_bloom {

// A file or an object, as a listing shows it.
struct TreeFile {
  // Below the root, with slashes. It is empty if the root is that file itself.
  std::string path;
  // The same for no two files, with every symbolic link resolved. It starts with the tree's own
  // address, unless a link leads elsewhere.
  std::string address;
  uint64_t size = 0;
  // It changes when the file is rewritten or replaced.
  std::string stamp;
  // Whether the way to it passes through a symbolic link to a folder.
  bool is_behind_link = false;
  // Why it has no content to read, as for a link to nothing, or OK.
  Status flaw;
};

// The files below a folder or a bucket's prefix, for a collector. Thread-safe.
class FileTree {
 public:
  // Gets a path below the root, and says whether to leave it out with all that is below it.
  using Skips = std::function<bool(const std::string& path)>;
  using Visit = std::function<Status(const TreeFile&)>;

  // `source` is a folder, a file, or s3://BUCKET/PREFIX.
  static StatusOr<std::unique_ptr<FileTree>> Open(const std::string& source);
  virtual ~FileTree() = default;

  // For messages: the root as the user gave it, and `path` after it.
  std::string NameOf(std::string_view path) const;
  // As in TreeFile. It ends with a slash, unless the root is a file.
  const std::string& address() const { return address_; }

  // In no order, and in bounded memory. `visit` is called on one thread at a time.
  virtual Status List(const Skips& skips, const Visit& visit, const std::stop_token& stop) = 0;
  // The stream's first piece has at most `first_bytes`. This or the stream fails with NOT_FOUND if
  // the file has gone, or was replaced part of the way through.
  virtual StatusOr<ByteStream> Read(const std::string& path, size_t first_bytes,
                                    const std::stop_token& stop) = 0;
  // The only way to change the tree. It must not outlive the tree or `run`.
  virtual StatusOr<std::unique_ptr<Fence>> OpenFence(RunPermit& run, size_t concurrency) = 0;

 protected:
  FileTree(std::string name, std::string address)
      : name_(std::move(name)), address_(std::move(address)) {}

 private:
  const std::string name_;
  const std::string address_;
};

}  // namespace artifact_bloom
