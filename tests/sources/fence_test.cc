#include "sources/collection/file_tree.h"
#include "sources/store/s3_presigning.h"
#include "tests/harness/process.h"
#include "tests/support/matchers.h"

namespace artifact_bloom {
namespace {

// A run that calls `after_check` between its last check and its delete, where it might be frozen.
class TestPermit final : public RunPermit {
 public:
  const RandomId& id() const override { return id_; }
  std::stop_token stop() const override { return {}; }
  Status Renew() override { return OkStatus(); }
  Status CheckMayDelete() override {
    after_check();
    return OkStatus();
  }

  std::function<void()> after_check = [] {};

 private:
  const RandomId id_ = NewRandomId();
};

class FolderFences : public testing::Test {
 public:
  std::unique_ptr<Fence> Begin(TestPermit& run) const {
    std::unique_ptr<Fence> fence = tree->OpenFence(run, 1).value();
    EXPECT_TRUE(IsOk(fence->ShutOutEarlierRuns(true)));
    return fence;
  }

  // While the first run is frozen, `take_over` happens, and the blob is deleted and uploaded again.
  bool SurvivesALateDelete(const std::function<void()>& take_over) {
    const std::string blob = WriteFile(folder / "ab/blob", "old");
    TestPermit frozen;
    frozen.after_check = [&] {
      take_over();
      std::filesystem::remove(blob);
      WriteFile(blob, "new");
    };
    const Status outcome = Begin(frozen)->Delete(Strings{"ab/blob"}).value().front();
    EXPECT_EQ(outcome.ok(), !std::filesystem::exists(blob)) << outcome;
    return std::filesystem::exists(blob);
  }

  const TempDir folder;
  const std::unique_ptr<FileTree> tree = FileTree::Open(folder.path()).value();
  TestPermit successor;
};

TEST_F(FolderFences, MakeALateDeleteFail) {
  EXPECT_TRUE(SurvivesALateDelete([&] { Begin(successor); }));
}

TEST_F(FolderFences, LoseTheBlobIfTheSuccessorDoesNotShutTheRunOut) {
  EXPECT_FALSE(SurvivesALateDelete([] {}));
}

TEST_F(FolderFences, MakeALateMarkerFailAndClearWhatAKilledRunLeft) {
  TestPermit frozen;
  const auto earlier = Begin(frozen);
  WriteFile(folder / Cat(".artifact-bloom-run-", ToHex(frozen.id()), "/0"),
            "moved, and not unlinked");
  ASSERT_TRUE(IsOk(Begin(successor)->WriteMarker("new")));
  EXPECT_FALSE(earlier->WriteMarker("old").ok());
  EXPECT_EQ(earlier->ReadMarker().value(), "new");
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(folder.path())), 1);
}

TEST_F(FolderFences, FollowNoLinkAndEnterNoOtherStore) {
  const TempDir outside;
  const Strings kept = {WriteFile(outside / "blob", "x"), WriteFile(folder / "other/blob", "x")};
  WriteFile(folder / "other/.artifact-bloom-store", "");
  std::filesystem::create_directory_symlink(outside.path(), folder / "linked");
  std::filesystem::create_symlink(kept[0], folder / "link");
  const std::vector<Status> outcomes =
      Begin(successor)
          ->Delete(Strings{"linked/blob", "other/blob", "link", "gone", "gone/blob"})
          .value();
  std::string succeeded;
  for (const Status& outcome : outcomes) succeeded += outcome.ok() ? '1' : '0';
  EXPECT_EQ(succeeded, "00111");
  for (const std::string& path : kept) EXPECT_TRUE(std::filesystem::exists(path));
}

// The example in Amazon S3's documentation of authentication by query parameters.
TEST(Presigning, GivesThePublishedSignature) {
  EXPECT_THAT(
      PresignS3Url("GET", "https://examplebucket.s3.amazonaws.com/test.txt",
                   {"AKIAIOSFODNN7EXAMPLE", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY"},
                   "us-east-1", absl::FromUnixSeconds(1'369'353'600), 24h),
      testing::EndsWith("=aeeed9bbccd4d02ee5c0109b86d86835f995330da4c265957d157751f604d404"));
}

}  // namespace

}  // namespace artifact_bloom
