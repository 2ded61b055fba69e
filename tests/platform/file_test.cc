#include "platform/file.h"

#include <fcntl.h>

#include "tests/harness/process.h"
#include "tests/support/matchers.h"

namespace artifact_bloom {
namespace {

TEST(ReplacingAFile, RemovesWhatKilledWritersLeftAndNothingInUse) {
  const TempDir folder;
  WriteFile(folder / ".f.partial-empty", "");
  WriteFile(folder / ".f.partial-half", "half");
  const File in_use = File::Open(WriteFile(folder / ".f.partial-busy", ""), O_RDONLY).value();
  ASSERT_TRUE(in_use.TryLock());
  ASSERT_TRUE(IsOk(ReplaceFile(folder / "f", {"who", "le"})));
  EXPECT_EQ(ReadFile(folder / "f"), "whole");
  EXPECT_TRUE(std::filesystem::exists(folder / ".f.partial-busy"));
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(folder.path())), 2);
}

}  // namespace

}  // namespace artifact_bloom
