#pragma once

#include <memory>
#include <span>

#include "src/catalog/change_log.h"
#include "src/snapshot/digest_file.h"
#include "src/snapshot/known_set.h"

namespace artifact_bloom {

// All digests of one version of a catalog: a digest file of an earlier version, and in memory the
// changes since then. It lets a server answer for a catalog that is too large for its known set,
// and start again without a scan. Immutable and thread-safe, but reading may wait for the disk.
class DiskSet {
 public:
  explicit DiskSet(std::shared_ptr<const DigestFile> file)
      : file_(std::move(file)), size_(file_->label().digest_count) {}

  // The set after `changes`, which start at this set's version. Null if they do not list their
  // removals, or if the result would not be as large as the catalog.
  std::shared_ptr<const DiskSet> With(const Changes& changes) const;

  const std::shared_ptr<const DigestFile>& file() const { return file_; }
  uint64_t size() const { return size_; }
  // The additions and removals since the file's version, which a restart would have to follow.
  uint64_t change_count() const { return change_count_; }
  uint64_t memory_bytes() const {
    return file_->memory_bytes() + added_.bytes() + removed_.bytes();
  }

  // These are as in DigestFile, and have its errors.
  Status Find(std::span<const Digest> digests, std::span<uint8_t> found) const;
  Status ForEach(const std::function<Status(std::span<const Digest>)>& visit) const;

 private:
  std::shared_ptr<const DigestFile> file_;
  // A digest is a member if it is in `added_`, or if it is in the file and not in `removed_`.
  KnownSet added_;
  KnownSet removed_;
  uint64_t size_;
  uint64_t change_count_ = 0;
};

}  // namespace artifact_bloom
