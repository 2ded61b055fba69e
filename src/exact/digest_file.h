#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "src/catalog/revision.h"
#include "src/digest/digest.h"
#include "src/exact/batches.h"

// A digest file lists every digest of one version of a catalog, in ascending order and in small
// blocks that each have a checksum. docs/file-format.md specifies this format, ABD1.
namespace artifact_bloom {

// Says which catalog and version a digest file describes.
struct DigestFileLabel {
  RandomId catalog_identity{};
  Revision revision;
  uint64_t digest_count = 0;
};

// The bytes of a file that another process may change or cut at any time. Thread-safe.
class FileBytes {
 public:
  virtual ~FileBytes() = default;

  // The size that the file had when it was opened. The ranges given below lie within it.
  virtual uint64_t size() const = 0;
  // May wait for the disk. Bytes that cannot be read come back as zeros.
  virtual void Copy(uint64_t offset, std::span<uint8_t> target) const = 0;
  // Whether a small range can be copied now without waiting for the disk. In doubt it says no.
  virtual bool IsCached(uint64_t /*offset*/, size_t /*length*/) const { return false; }
  // Hints that a range will be copied soon: the first to the processor, the second to the disk.
  virtual void Prefetch(uint64_t /*offset*/, size_t /*length*/) const {}
  virtual void ReadAhead(uint64_t /*offset*/, size_t /*length*/) const {}
};

// Encodes a digest file from front to back. Not thread-safe.
class DigestFileEncoder {
 public:
  using Write = std::function<Status(std::string_view)>;

  // `file_id` must be random, since it ties each block to this one file.
  DigestFileEncoder(const DigestFileLabel& label, const RandomId& file_id, Write write);

  // Both fail unless the digests are distinct, ascending, and as many as the label says.
  Status Add(std::span<const Digest> digests);
  Status Finish();

 private:
  void EndBlock();

  const DigestFileLabel label_;
  const RandomId file_id_;
  const Write write_;
  std::string unwritten_;
  std::vector<Digest> block_;
  std::vector<uint64_t> index_;
  uint64_t count_ = 0;
  Digest last_{};
};

// An open digest file. Only its index is in memory, at 1.3 bytes a digest, and that leads to the
// one block that can hold a digest. Each block is checked whenever it is read, so damage gives
// DATA_LOSS and never a wrong answer. Thread-safe, but reading may wait for the disk.
class DigestFile {
 public:
  // Reads and checks the header and the index.
  static StatusOr<std::shared_ptr<const DigestFile>> Open(std::unique_ptr<FileBytes> bytes);

  const DigestFileLabel& label() const { return label_; }
  uint64_t file_bytes() const { return bytes_->size(); }
  uint64_t memory_bytes() const;
  // Whether any read has met a damaged block.
  bool is_damaged() const { return is_damaged_; }

  // For each of `indices`, sets that element of `found` to whether the file has that digest.
  Status Find(std::span<const Digest> digests, std::span<const uint32_t> indices,
              std::span<uint8_t> found) const;
  // Whether Find would settle this digest now without waiting for the disk. It costs a system call.
  bool IsCached(const Digest& digest) const;
  Status ForEach(const BatchVisitor& visit) const;

  // Public for the encoder's sake only.
  struct Block;

 private:
  DigestFile(std::unique_ptr<FileBytes> bytes, const DigestFileLabel& label,
             const RandomId& file_id, std::vector<uint64_t> index);

  size_t DirectorySlot(uint64_t prefix) const;
  uint64_t BlocksUpTo(uint64_t prefix) const;
  uint64_t BlocksBelow(uint64_t prefix) const;
  Status FindInCrowd(std::span<const Digest> digests, std::span<const uint32_t> indices,
                     std::span<uint8_t> found) const;
  bool ReadBlock(uint64_t number, Block& block) const;
  bool Search(const Digest& digest, uint64_t likely_block, uint64_t end_block,
              uint8_t& found) const;

  const std::unique_ptr<FileBytes> bytes_;
  const DigestFileLabel label_;
  const RandomId file_id_;
  // The first eight bytes of each block's first digest, as a big-endian number.
  const std::vector<uint64_t> index_;
  // Cuts the range of those numbers into equal slots, and gives each slot's first place in
  // `index_`. It saves most of the cache misses of a binary search.
  std::vector<uint32_t> directory_;
  mutable std::atomic<bool> is_damaged_ = false;
};

}  // namespace artifact_bloom
