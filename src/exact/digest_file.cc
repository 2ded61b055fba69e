#include "src/exact/digest_file.h"

#include <algorithm>
#include <bit>
#include <numeric>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "src/exact/bisect.h"

namespace artifact_bloom {

// Sixteen of these fill a page of 4 KiB exactly, so that reading one never takes two pages.
struct DigestFile::Block {
  static constexpr size_t kDigests = 7;

  // The last block of a file is filled up with copies of its last digest.
  std::array<Digest, kDigests> digests;
  RandomId file_id;
  uint64_t number;
  uint64_t checksum;

  bool Has(const Digest& digest) const {
    size_t place = 0;
#pragma GCC unroll 7
    for (const Digest& other : digests) place += other.Prefix() < digest.Prefix() ? 1 : 0;
    for (; place < kDigests && digests[place].Prefix() == digest.Prefix(); ++place) {
      if (digests[place] == digest) return true;
    }
    return false;
  }
};

namespace {

using DigestBlock = DigestFile::Block;

constexpr std::array<char, 4> kDigestFileMagic = {'A', 'B', 'D', '1'};
constexpr uint32_t kDigestFileVersion = 1;
// A slot of the directory has this many blocks on average, and seldom more than twice as many.
constexpr size_t kBlocksPerSlot = 4;
constexpr size_t kUsualSlot = 2 * kBlocksPerSlot;

struct DigestFileHeader {
  std::array<char, 4> magic;
  uint32_t format_version;
  RandomId file_id;
  RandomId catalog_identity;
  uint64_t catalog_version;
  CommitId commit_id;
  uint64_t digest_count;
  std::array<uint8_t, 176> reserved;
  uint64_t checksum;

  uint64_t Checksum() const { return XXH3_64bits(this, offsetof(DigestFileHeader, checksum)); }
};
static_assert(sizeof(DigestBlock) == 256 && sizeof(DigestFileHeader) == sizeof(DigestBlock));

template <typename T>
std::span<uint8_t> BytesOf(std::span<T> values) {
  return {reinterpret_cast<uint8_t*>(values.data()), values.size_bytes()};
}

uint64_t BlockCount(uint64_t digests) {
  return (digests + DigestBlock::kDigests - 1) / DigestBlock::kDigests;
}

uint64_t BlockOffset(uint64_t number) { return (number + 1) * sizeof(DigestBlock); }

// The index counts as the block after the last one.
uint64_t ChecksumOf(const void* bytes, size_t size, const RandomId& file_id, uint64_t number) {
  return XXH3_64bits_withSeed(bytes, size,
                              std::bit_cast<std::array<uint64_t, 2>>(file_id)[0] + number);
}

uint64_t ChecksumOf(const DigestBlock& block) {
  return ChecksumOf(&block.digests, sizeof block.digests, block.file_id, block.number);
}

uint64_t ChecksumOf(std::span<const uint64_t> index, const RandomId& file_id) {
  return ChecksumOf(index.data(), index.size_bytes(), file_id, index.size());
}

Status CheckHeader(const DigestFileHeader& header, uint64_t file_size) {
  if (header.magic != kDigestFileMagic)
    return DataLoss("not a digest file: it does not start with ABD1");
  if (header.format_version != kDigestFileVersion) {
    return DataLoss("unknown format version ", header.format_version,
                    ": this program reads version ", kDigestFileVersion);
  }
  if (header.checksum != header.Checksum()) return DataLoss("the header checksum does not match");
  // The directory numbers blocks with 32 bits.
  if (header.digest_count > DigestBlock::kDigests * std::numeric_limits<uint32_t>::max())
    return DataLoss("the digest count is out of range");
  const uint64_t blocks = BlockCount(header.digest_count);
  const uint64_t expected = BlockOffset(blocks) + ((blocks + 1) * sizeof(uint64_t));
  if (file_size == expected) return OkStatus();
  return DataLoss(file_size < expected ? "the file is cut short" : "the file has trailing bytes",
                  ": it has ", file_size, " bytes, and its header says ", expected);
}

Status DamagedBlock() {
  return DataLoss("a block of the digest file is damaged, unreadable, or from another file");
}

}  // namespace

DigestFileEncoder::DigestFileEncoder(const DigestFileLabel& label, const RandomId& file_id,
                                     Write write)
    : label_(label), file_id_(file_id), write_(std::move(write)) {
  DigestFileHeader header{.magic = kDigestFileMagic,
                          .format_version = kDigestFileVersion,
                          .file_id = file_id,
                          .catalog_identity = label.catalog_identity,
                          .catalog_version = label.revision.version,
                          .commit_id = label.revision.commit_id,
                          .digest_count = label.digest_count};
  header.checksum = header.Checksum();
  unwritten_ = AsText(BytesOf(std::span(&header, 1)));
  index_.reserve(BlockCount(label.digest_count) + 1);
}

Status DigestFileEncoder::Add(std::span<const Digest> digests) {
  for (const Digest& digest : digests) {
    if (count_++ > 0 && digest <= last_) return Internal("the digests are not in ascending order");
    last_ = digest;
    block_.push_back(digest);
    if (block_.size() == DigestBlock::kDigests) EndBlock();
  }
  constexpr size_t kWriteBytes = 256 << 10;
  if (unwritten_.size() < kWriteBytes) return OkStatus();
  AB_RETURN_IF_ERROR(write_(unwritten_));
  unwritten_.clear();
  return OkStatus();
}

Status DigestFileEncoder::Finish() {
  if (count_ != label_.digest_count)
    return Internal("there are ", count_, " digests, and not ", label_.digest_count);
  if (!block_.empty()) EndBlock();
  AB_RETURN_IF_ERROR(write_(unwritten_));
  index_.push_back(ChecksumOf(index_, file_id_));
  // Its memory is freed here, since whoever opens the file next needs as much again.
  std::vector<uint64_t> index = std::exchange(index_, {});
  return write_(AsText(BytesOf(std::span(index))));
}

void DigestFileEncoder::EndBlock() {
  DigestBlock block{.file_id = file_id_, .number = index_.size()};
  block_.resize(DigestBlock::kDigests, last_);
  std::ranges::copy(block_, block.digests.begin());
  block.checksum = ChecksumOf(block);
  unwritten_ += AsText(BytesOf(std::span(&block, 1)));
  index_.push_back(block_.front().Prefix());
  block_.clear();
}

StatusOr<std::shared_ptr<const DigestFile>> DigestFile::Open(std::unique_ptr<FileBytes> bytes) {
  DigestFileHeader header{};
  if (bytes->size() < sizeof header)
    return DataLoss("the file is cut short: it has ", bytes->size(), " bytes, less than a header");
  bytes->Copy(0, BytesOf(std::span(&header, 1)));
  AB_RETURN_IF_ERROR(CheckHeader(header, bytes->size()));

  const uint64_t blocks = BlockCount(header.digest_count);
  std::vector<uint64_t> index(blocks + 1);
  bytes->ReadAhead(BlockOffset(blocks), index.size() * sizeof(uint64_t));
  bytes->Copy(BlockOffset(blocks), BytesOf(std::span(index)));
  const uint64_t checksum = index.back();
  index.pop_back();
  if (checksum != ChecksumOf(index, header.file_id) || !std::ranges::is_sorted(index))
    return DataLoss("the index checksum does not match");
  const DigestFileLabel label{
      header.catalog_identity, {header.catalog_version, header.commit_id}, header.digest_count};
  return std::shared_ptr<const DigestFile>(
      new DigestFile(std::move(bytes), label, header.file_id, std::move(index)));
}

DigestFile::DigestFile(std::unique_ptr<FileBytes> bytes, const DigestFileLabel& label,
                       const RandomId& file_id, std::vector<uint64_t> index)
    : bytes_(std::move(bytes)), label_(label), file_id_(file_id), index_(std::move(index)) {
  // One more entry ends the last slot.
  directory_.resize((index_.size() / kBlocksPerSlot) + 2);
  for (const uint64_t prefix : index_) ++directory_[DirectorySlot(prefix) + 1];
  std::partial_sum(directory_.begin(), directory_.end(), directory_.begin());
}

uint64_t DigestFile::memory_bytes() const {
  return std::span(index_).size_bytes() + std::span(directory_).size_bytes();
}

size_t DigestFile::DirectorySlot(uint64_t prefix) const {
  return static_cast<size_t>((static_cast<__uint128_t>(prefix) * (directory_.size() - 1)) >> 64);
}

// Returns how many blocks start with eight bytes that are not above `prefix`.
inline uint64_t DigestFile::BlocksUpTo(uint64_t prefix) const {
  const uint32_t* slot = &directory_[DirectorySlot(prefix)];
  if (slot[1] - slot[0] > kUsualSlot || slot[0] + kUsualSlot > index_.size()) {
    const auto begin = index_.begin();
    return std::upper_bound(begin + slot[0], begin + slot[1], prefix) - begin;
  }
  // Counting has no branch to mispredict. Blocks beyond the slot start above `prefix`.
  uint64_t count = slot[0];
#pragma GCC unroll 8
  for (size_t i = 0; i < kUsualSlot; ++i) count += index_[slot[0] + i] <= prefix ? 1 : 0;
  return count;
}

uint64_t DigestFile::BlocksBelow(uint64_t prefix) const {
  return prefix == 0 ? 0 : BlocksUpTo(prefix - 1);
}

bool DigestFile::IsCached(const Digest& digest) const {
  const uint64_t first = std::max<uint64_t>(BlocksBelow(digest.Prefix()), 1) - 1;
  const uint64_t end = BlocksUpTo(digest.Prefix());
  return end == 0 || bytes_->IsCached(BlockOffset(first), (end - first) * sizeof(Block));
}

// A search misses the processor's cache in the directory, in the index and in the block. So a group
// of digests goes through each of those stages together, and their misses overlap.
Status DigestFile::Find(std::span<const Digest> digests, std::span<const uint32_t> indices,
                        std::span<uint8_t> found) const {
  constexpr size_t kGroup = 64;
  std::array<uint64_t, kGroup> ends{};
  std::vector<uint32_t> crowded;
  for (size_t first = 0; first < indices.size(); first += kGroup) {
    const std::span group = indices.subspan(first, std::min(kGroup, indices.size() - first));
    const auto prefix = [&](size_t i) { return digests[group[i]].Prefix(); };
    for (size_t i = 0; i < group.size(); ++i)
      __builtin_prefetch(&directory_[DirectorySlot(prefix(i))]);
    for (size_t i = 0; i < group.size(); ++i) {
      const size_t start = directory_[DirectorySlot(prefix(i))];
      __builtin_prefetch(index_.data() + start);
      __builtin_prefetch(index_.data() + std::min(start + kUsualSlot - 1, index_.size()));
    }
    for (size_t i = 0; i < group.size(); ++i) ends[i] = BlocksUpTo(prefix(i));
    // For a digest below all blocks, this fetches the header, which does no harm.
    for (size_t i = 0; i < group.size(); ++i)
      bytes_->Prefetch(BlockOffset(ends[i]) - sizeof(Block), sizeof(Block));
    for (size_t i = 0; i < group.size(); ++i) {
      const uint64_t end = ends[i];
      // A digest is in the last block that does not start above it. The index tells which that is,
      // unless several start with the digest's own eight bytes.
      if (end > 1 && index_[end - 2] == prefix(i)) {
        crowded.push_back(group[i]);
      } else if (!Search(digests[group[i]], end - 1, end, found[group[i]])) {
        return DamagedBlock();
      }
    }
  }
  return FindInCrowd(digests, crowded, found);
}

// Finds digests whose first eight bytes are those with which several blocks start.
Status DigestFile::FindInCrowd(std::span<const Digest> digests, std::span<const uint32_t> indices,
                               std::span<uint8_t> found) const {
  constexpr size_t kGroup = 32;
  for (size_t first = 0; first < indices.size(); first += kGroup) {
    const std::span group = indices.subspan(first, std::min(kGroup, indices.size() - first));
    std::array<uint64_t, kGroup> ends{};
    std::array<Bisection, kGroup> blocks{};
    for (size_t i = 0; i < group.size(); ++i) {
      const Digest& digest = digests[group[i]];
      const uint64_t start = BlocksBelow(digest.Prefix());
      ends[i] = BlocksUpTo(digest.Prefix());
      blocks[i] = {&digest, start, ends[i] - start};
    }
    // These reads are not checked, since they only choose where the checked search begins.
    BisectTogether(
        std::span(blocks).first(group.size()),
        [&](size_t /*search*/, uint64_t block) {
          bytes_->Prefetch(BlockOffset(block), sizeof(Digest));
        },
        [&](size_t /*search*/, uint64_t block) {
          Digest start;
          bytes_->Copy(BlockOffset(block), start.bytes);
          return start;
        });
    for (size_t i = 0; i < group.size(); ++i) {
      if (!Search(digests[group[i]], blocks[i].first, ends[i], found[group[i]]))
        return DamagedBlock();
    }
  }
  return OkStatus();
}

// Searches the blocks before `end_block`, of which `likely_block` and its neighbour nearly always
// settle the matter. Returns false on damage.
bool DigestFile::Search(const Digest& digest, uint64_t likely_block, uint64_t end_block,
                        uint8_t& found) const {
  found = 0;
  Block block;
  for (uint64_t low = 0, next = likely_block; low < end_block;) {
    if (!ReadBlock(next, block)) return false;
    if (block.Has(digest)) {
      found = 1;
      break;
    }
    if (digest < block.digests.front()) {
      end_block = next;
    } else if (digest > block.digests.back()) {
      low = next + 1;
    } else {
      break;
    }
    const uint64_t neighbour = low > next ? next + 1 : next - 1;
    next = next == likely_block ? neighbour : std::midpoint(low, end_block);
  }
  return true;
}

// The block is copied first, since the file could change between a check and a comparison.
bool DigestFile::ReadBlock(uint64_t number, Block& block) const {
  bytes_->Copy(BlockOffset(number), BytesOf(std::span(&block, 1)));
  if (block.file_id == file_id_ && block.number == number && block.checksum == ChecksumOf(block))
    return true;
  is_damaged_ = true;
  return false;
}

Status DigestFile::ForEach(const BatchVisitor& visit) const {
  constexpr uint64_t kBatchBlocks = 2048;
  std::vector<Digest> batch;
  uint64_t left = label_.digest_count;
  for (uint64_t first = 0; first < index_.size(); first += kBatchBlocks) {
    const uint64_t end = std::min<uint64_t>(first + kBatchBlocks, index_.size());
    const uint64_t end_of_next = std::min<uint64_t>(end + kBatchBlocks, index_.size());
    bytes_->ReadAhead(BlockOffset(first), (end_of_next - first) * sizeof(Block));
    batch.clear();
    for (uint64_t number = first; number < end; ++number) {
      Block block;
      if (!ReadBlock(number, block)) return DamagedBlock();
      const uint64_t count = std::min<uint64_t>(left, Block::kDigests);
      batch.insert(batch.end(), block.digests.begin(), block.digests.begin() + count);
      left -= count;
    }
    AB_RETURN_IF_ERROR(visit(batch));
  }
  return OkStatus();
}

}  // namespace artifact_bloom
