#include "platform/mapped_file.h"

#include <fcntl.h>

#include "tests/harness/process.h"
#include "tests/support/matchers.h"

namespace artifact_bloom {
namespace {

// The page cache has no page of a sparse file until that page is read.
TEST(MappedFile, CallsARangeCachedOnlyIfAllItsPagesAre) {
  const TempDir folder;
  constexpr uint64_t kMiddle = 32 << 20;
  std::filesystem::resize_file(WriteFile(folder / "sparse", ""), 2 * kMiddle);
  const auto bytes = MapFile(File::Open(folder / "sparse", O_RDONLY).value()).value();
  EXPECT_FALSE(bytes->IsCached(kMiddle - 256, 256));
  std::array<uint8_t, 256> block{};
  bytes->Copy(kMiddle - 256, block);
  EXPECT_TRUE(bytes->IsCached(kMiddle - 256, 256));
  EXPECT_FALSE(bytes->IsCached(kMiddle - 256, 512));
  bytes->Copy(kMiddle, block);
  EXPECT_TRUE(bytes->IsCached(kMiddle - 256, 512));
  EXPECT_FALSE(bytes->IsCached(kMiddle - 256, 1 << 20));
}

}  // namespace
}  // namespace artifact_bloom
