#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "src/catalog/revision.h"
#include "src/filter/filter.h"

// ABF1, as docs/file-format.md specifies it: a header, then the filter's payload.
namespace artifact_bloom {

inline constexpr uint16_t kFileFormatVersion = 1;
inline constexpr size_t kFileHeaderBytes = 128;
using FileHeaderBytes = std::array<uint8_t, kFileHeaderBytes>;

// A filter that holds every digest live at `revision`, which is zero if it is from no catalog.
struct LabelledFilter {
  std::shared_ptr<const Filter> filter;
  Revision revision;
};

struct FileHeader {
  FilterInfo filter;
  Revision revision;
  uint64_t payload_checksum = 0;
};

FileHeaderBytes EncodeFileHeader(const LabelledFilter& content);

// Fills its argument with the next bytes of a file, or fails.
using ReadExactly = std::function<Status(std::span<uint8_t>)>;

// Both refuse a damaged file with DATA_LOSS and the cause. Nothing is allocated until the header
// agrees with `file_size` and `max_bytes`.
StatusOr<FileHeader> DecodeFileHeader(uint64_t file_size, const ReadExactly& read);
StatusOr<LabelledFilter> DecodeFile(uint64_t file_size, const ReadExactly& read,
                                    uint64_t max_bytes);

}  // namespace artifact_bloom
