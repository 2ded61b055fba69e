#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "tests/system/fixture.h"
#include "tests/system/manual.h"

namespace artifact_bloom {
namespace {

TEST(Tutorial, ItsCommandsPrintWhatItShows) {
  const TempDir folder;
  const std::string address = LoopbackAddress(FreePort());
  const std::string page =
      absl::StrReplaceAll(ReadFile(SOURCE_DIR "/docs/tutorial.md"), {{"127.0.0.1:50051", address}});
  const Outcome run = Execute(
      {"timeout", "120", "bash", "-ec",
       Cat("cd \"$0\"; PATH=$1:$PATH; trap 'kill $server 2>/dev/null || true' EXIT\n",
           BlocksOf(page, "sh")),
       folder.path(), BINARY_DIR},
      {.environment = {"ARTIFACT_BLOOM_LISTEN=" + address, "ARTIFACT_BLOOM_SERVER=" + address,
                       "ARTIFACT_BLOOM_METRICS_LISTEN=" + LoopbackAddress(FreePort()),
                       "PYTHONDONTWRITEBYTECODE=1",
                       Cat("PYTHONPATH=", SOURCE_DIR, "/clients/python/src")}});
  ASSERT_TRUE(Prints(run, "a collection"));
  const Strings shown = absl::StrSplit(BlocksOf(page, "text"), '\n', absl::SkipEmpty());
  ASSERT_FALSE(shown.empty());
  size_t at = 0;
  for (const std::string& line : shown) {
    at = run.out.find(line + "\n", at);
    ASSERT_NE(at, std::string::npos) << line << " is missing from:\n" << run.out;
  }
  EXPECT_FALSE(std::filesystem::exists(folder / ("chunks/" + Sha256::Of("apple\n").Hex())));

  // A second uploader's write of a chunk fails half way, and a backup reuses a name.
  const std::string banana = folder / ("chunks/" + Sha256::Of("banana\n").Hex());
  const std::string manifest = ReadFile(folder / "manifests/tuesday");
  const Server empty({"--data-dir", folder / "other"});
  WriteFile(folder / "backup.py",
            absl::StrReplaceAll(ReadFile(folder / "backup.py"), {{address, empty.address()}}));
  for (const auto& [limit, cause] :
       {std::pair("3", "File too large"), {"unlimited", "File exists"}}) {
    const Outcome failed =
        Execute({"bash", "-c",
                 R"(cd "$0"; prlimit --fsize=$1 /usr/bin/python3 -B backup.py tuesday 2>&1 | cat)",
                 folder.path(), limit},
                {.input = "banana\n",
                 .environment = {Cat("PYTHONPATH=", SOURCE_DIR, "/clients/python/src")}});
    EXPECT_THAT(failed.out, HasSubstr(cause));
    EXPECT_EQ(ReadFile(banana), "banana\n");
    EXPECT_EQ(ReadFile(folder / "manifests/tuesday"), manifest);
  }
}

}  // namespace
}  // namespace artifact_bloom
