#include <algorithm>
#include <vector>

#include "src/filter/blocked.h"
#include "src/snapshot/file_format.h"
#include "tests/fuzz/require.h"

namespace artifact_bloom {
namespace {

void Decode(std::span<const uint8_t> file) {
  std::span<const uint8_t> rest = file;
  const auto read = [&](std::span<uint8_t> part) {
    Require(part.size() <= rest.size());
    std::copy_n(rest.begin(), part.size(), part.begin());
    rest = rest.subspan(part.size());
    return OkStatus();
  };
  const StatusOr<LabelledFilter> content = DecodeFile(file.size(), read, kNoByteLimit);
  RequireReadable(content.status());
  if (!content.ok()) return;
  Require(std::ranges::equal(EncodeFileHeader(*content), file.first(kFileHeaderBytes)));
  Require(content->filter->modelled_fpp() >= 0 && content->filter->modelled_fpp() <= 1);
  for (const Digest& digest : AsDigests(AsText(file))) content->filter->Check(digest);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::vector<uint8_t> file(data, data + size);
  Decode(file);
  if (size < kFileHeaderBytes) return 0;
  // Again with right checksums, which a fuzzer would never find.
  const auto put_checksum = [&](size_t offset, std::span<const uint8_t> covered) {
    const uint64_t checksum = XXH3_64bits(covered.data(), covered.size());
    std::memcpy(&file[offset], &checksum, sizeof checksum);
  };
  put_checksum(88, std::span(file).subspan(kFileHeaderBytes));
  put_checksum(120, std::span(file).first(120));
  Decode(file);
  return 0;
}

}  // namespace artifact_bloom
