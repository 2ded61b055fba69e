#pragma once

#include <memory>
#include <span>
#include <string>

#include "src/exact/digest_file.h"
#include "src/snapshot/file_format.h"

namespace artifact_bloom {

// A digest file that is being written. Destroying it unfinished leaves the previous file as it
// was. Not thread-safe.
class DigestFileDraft {
 public:
  virtual ~DigestFileDraft() = default;
  virtual Status Add(std::span<const Digest> digests) = 0;
  // Puts the file in place of the previous one, and opens it. Whoever has the previous one open can
  // go on reading that.
  virtual StatusOr<std::shared_ptr<const DigestFile>> Finish(const std::stop_token& stop) = 0;
};

// The files of --snapshot-dir: each catalog's filter, and its digest file. A server trusts neither
// until the database has confirmed its commit id. Thread-safe; every call may wait for the disk.
class SnapshotArchive {
 public:
  virtual ~SnapshotArchive() = default;

  // Both give NOT_FOUND if there is no such file.
  virtual StatusOr<LabelledFilter> LoadFilter(const std::string& catalog, uint64_t max_bytes) = 0;
  virtual StatusOr<std::shared_ptr<const DigestFile>> OpenDigests(const std::string& catalog) = 0;

  // A failure leaves the previous file whole.
  virtual Status SaveFilter(const std::string& catalog, const LabelledFilter& content) = 0;
  // Unless the digests will come in ascending order, the draft sorts them, in bounded memory.
  virtual StatusOr<std::unique_ptr<DigestFileDraft>> BeginDigests(const std::string& catalog,
                                                                  const DigestFileLabel& label,
                                                                  bool is_sorted) = 0;

  // Deletes the files of a catalog that was dropped.
  virtual void Forget(const std::string& catalog) = 0;
};

}  // namespace artifact_bloom
