#include "src/snapshot/file_format.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <bit>
#include <cstddef>
#include <utility>

namespace artifact_bloom {
namespace {

constexpr std::array<char, 4> kMagic = {'A', 'B', 'F', '1'};

struct RawHeader {
  std::array<char, 4> magic;
  uint16_t format_version;
  uint16_t hash_protocol;
  uint64_t catalog_version;
  uint64_t bit_count;
  uint32_t hash_count;
  uint32_t padding;
  uint64_t expected_items;
  uint64_t inserted_items;
  double target_fpp;
  uint64_t payload_length;
  uint64_t seed;
  CommitId commit_id;
  uint64_t payload_checksum;
  std::array<uint8_t, 24> reserved;
  uint64_t header_checksum;

  uint64_t Checksum() const { return XXH3_64bits(this, offsetof(RawHeader, header_checksum)); }
};
static_assert(sizeof(RawHeader) == kFileHeaderBytes);

uint64_t PayloadChecksum(std::span<const uint8_t> payload) {
  return XXH3_64bits(payload.data(), payload.size());
}

Status CheckEnvelope(const RawHeader& raw) {
  if (raw.magic != kMagic) return DataLoss("not a snapshot file: it does not start with ABF1");
  if (raw.format_version != kFileFormatVersion) {
    return DataLoss("unknown format version ", raw.format_version, ": this program reads version ",
                    kFileFormatVersion);
  }
  if (raw.header_checksum != raw.Checksum()) return DataLoss("the header checksum does not match");
  if (raw.hash_protocol != std::to_underlying(FilterKind::kClassic) &&
      raw.hash_protocol != std::to_underlying(FilterKind::kBlocked)) {
    return DataLoss("unknown hash protocol ", raw.hash_protocol);
  }
  if (raw.padding != 0 || raw.reserved != decltype(raw.reserved){}) {
    return DataLoss("the header's padding is not zero");
  }
  return OkStatus();
}

Status CheckCounts(const FilterInfo& info) {
  if (const Status spec = CheckSpec(info.spec); !spec.ok()) return DataLoss(spec);
  if (!IsValidLayout(info.spec.kind, info.layout)) {
    return DataLoss("bit count ", info.layout.bit_count, " or hash count ", info.layout.hash_count,
                    " is out of range");
  }
  if (info.inserted_items > info.spec.expected_items) {
    return DataLoss("the inserted count is out of range: it exceeds the expected count");
  }
  if (info.spec.kind == FilterKind::kClassic && info.seed != 0) {
    return DataLoss("the seed of a classic filter must be zero");
  }
  return OkStatus();
}

}  // namespace

FileHeaderBytes EncodeFileHeader(const LabelledFilter& content) {
  const FilterInfo& info = content.filter->info();
  RawHeader raw{.magic = kMagic,
                .format_version = kFileFormatVersion,
                .hash_protocol = std::to_underlying(info.spec.kind),
                .catalog_version = content.revision.version,
                .bit_count = info.layout.bit_count,
                .hash_count = info.layout.hash_count,
                .expected_items = info.spec.expected_items,
                .inserted_items = info.inserted_items,
                .target_fpp = info.spec.target_fpp,
                .payload_length = info.layout.bytes(),
                .seed = info.seed,
                .commit_id = content.revision.commit_id,
                .payload_checksum = PayloadChecksum(content.filter->payload())};
  raw.header_checksum = raw.Checksum();
  return std::bit_cast<FileHeaderBytes>(raw);
}

StatusOr<FileHeader> DecodeFileHeader(uint64_t file_size, const ReadExactly& read) {
  if (file_size < kFileHeaderBytes) {
    return DataLoss("the file is cut short: it has ", file_size, " bytes, less than a header");
  }
  FileHeaderBytes bytes{};
  AB_RETURN_IF_ERROR(read(bytes));
  const auto raw = std::bit_cast<RawHeader>(bytes);
  AB_RETURN_IF_ERROR(CheckEnvelope(raw));
  const FilterInfo info{
      .spec = {static_cast<FilterKind>(raw.hash_protocol), raw.expected_items, raw.target_fpp},
      .layout = {raw.bit_count, raw.hash_count},
      .seed = raw.seed,
      .inserted_items = raw.inserted_items};
  AB_RETURN_IF_ERROR(CheckCounts(info));
  if (raw.payload_length != info.layout.bytes()) {
    return DataLoss("the payload length does not match the bit count");
  }
  if (const uint64_t found = file_size - kFileHeaderBytes; found != raw.payload_length) {
    return DataLoss(
        found < raw.payload_length ? "the file is cut short" : "the file has trailing bytes",
        ": the payload has ", found, " bytes, and the header says ", raw.payload_length);
  }
  return FileHeader{info, {raw.catalog_version, raw.commit_id}, raw.payload_checksum};
}

StatusOr<LabelledFilter> DecodeFile(uint64_t file_size, const ReadExactly& read,
                                    uint64_t max_bytes) {
  AB_ASSIGN_OR_RETURN(const FileHeader header, DecodeFileHeader(file_size, read));
  const uint64_t bytes = header.filter.layout.bytes();
  if (bytes > max_bytes) {
    return ResourceExhausted("filter too large: the file holds ", bytes,
                             " bytes, and --max-filter-bytes is ", max_bytes);
  }
  AB_ASSIGN_OR_RETURN(BitArray bits, BitArray::Allocate(bytes));
  AB_RETURN_IF_ERROR(read(bits.bytes()));
  if (PayloadChecksum(bits.bytes()) != header.payload_checksum) {
    return DataLoss("the payload checksum does not match");
  }
  return LabelledFilter{std::make_shared<const Filter>(header.filter, std::move(bits)),
                        header.revision};
}

}  // namespace artifact_bloom
