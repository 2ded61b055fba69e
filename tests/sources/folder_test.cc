#include "platform/distinct_digests.h"
#include "sources/store/digest_template.h"
#include "sources/store/store_path.h"
#include "tests/harness/process.h"
#include "tests/sources/listings.h"

namespace artifact_bloom {
namespace {

TEST(Folders, GiveTheContentOfEachLayoutAndNothingElse) {
  const std::string other = Sample("x").Hex();
  for (const char* layout :
       {"blobs/sha256/{hex}", "docker/registry/v2/blobs/sha256/{hex:0:2}/{hex}/data",
        "cas/{hex:0:2}/{hex}", "cas.v2/{hex:0:2}/{hex}-1204-99", "cas.v2/{hex:0:2}/{hex}-99.v1",
        "lfs/objects/{hex:0:2}/{hex:2:4}/{hex}", "{hex:0:2}/{hex:2:4}/{hex:4:}",
        "media/artifact/{hex:0:2}/{hex:2:}", "sha256/{hex:0:2}/{hex}"}) {
    const TempDir store;
    for (const Digest& digest : AlphaBetaGamma())
      WriteFile(store / DigestTemplate::Parse(layout)->Expand(kSha256, digest), "blob");
    for (const std::string& path :
         {"ac/" + other.substr(0, 2) + "/" + other,
          "ac.v2/" + other.substr(0, 2) + "/" + other + "-1", "backups/" + other,
          "repositories/a/_layers/sha256/" + other + "/link", "ac/ac/acac" + other.substr(4),
          "objects/ab/" + other.substr(2), "cas/ab/" + other + ".tmp", std::string("index.json")}) {
      WriteFile(store / path, "");
    }
    EXPECT_THAT(GatherSource(store.path()).value().digests,
                testing::UnorderedElementsAreArray(AlphaBetaGamma()))
        << layout;
  }
}

TEST(Folders, AnLfsObjectMayStartWithAc) {
  const std::string hex = "acac" + Sample("x").Hex().substr(4);
  EXPECT_EQ(StorePath::Parse("lfs/objects/ac/ac/" + hex, kSha256).digest, ParseDigestText(hex));
}

TEST(Folders, AnEmptyFileIsOnlyTheEmptyBlob) {
  const TempDir store;
  WriteFile(store / ("blobs/sha256/" + Sha256::Of("").Hex()), "");
  EXPECT_THAT(GatherSource(store.path()).value().digests, ElementsAre(Sha256::Of("")));
  WriteFile(store / ("blobs/sha256/" + Sample("a").Hex()), "");
  EXPECT_THAT(Cat(GatherSource(store.path()).status()), HasSubstr("the file is empty"));
}

TEST(Folders, MayBeEnteredBelowTheLayoutsRoot) {
  const TempDir store;
  WriteFile(store / ("blobs/sha256/" + Sample("a").Hex()), "blob");
  EXPECT_THAT(GatherSource(store / "blobs/sha256/")->digests, ElementsAre(Sample("a")));
}

TEST(Folders, AreHashedOnRequestThroughLinksAndLoops) {
  const TempDir folder;
  const TempDir elsewhere;
  EXPECT_TRUE(GatherSource(folder.path())->digests.empty());
  WriteFile(folder / "1", "alpha");
  WriteFile(folder / "2/deep/file", "beta");
  WriteFile(elsewhere / "file", "gamma");
  std::filesystem::create_directory_symlink(elsewhere.path(), folder / "3");
  std::filesystem::create_directory_symlink(folder.path(), folder / "2/loop");
  EXPECT_THAT(Cat(GatherSource(folder.path()).status()), HasSubstr("--hash"));
  EXPECT_TRUE(HoldsAlphaBetaGamma(GatherSource(folder.path(), {.hash = true})));
  std::filesystem::create_symlink("nowhere", folder / "4");
  EXPECT_FALSE(GatherSource(folder.path(), {.hash = true}).ok());
}

TEST(DigestTemplates, MustSpellTheWholeDigest) {
  EXPECT_EQ(DigestTemplate::Parse("a/{hex::2}/{digest}?b")->Expand(kSha256, Sha256::Of("alpha")),
            "a/8e/" + Sha256::Of("alpha").Text() + "?b");
  for (const char* text :
       {"plain", "{hex:0:63}", "{hex", "{sha}", "{hex}{hex:2:2}", "{hex:0:65}", "{hex:1}"}) {
    EXPECT_FALSE(DigestTemplate::Parse(text).ok()) << text;
  }
}

TEST(DistinctDigests, SortsAndDropsRepeatsAcrossRuns) {
  DistinctDigests distinct(/*run_digests=*/2500);
  std::vector<Digest> expected = Samples("d", 7000);
  for (size_t i = 0; i < 18'000; ++i) ASSERT_TRUE(IsOk(distinct.Add(expected[i % 7000])));
  std::ranges::sort(expected);
  for (int pass = 0; pass < 2; ++pass) {
    std::vector<Digest> visited;
    ASSERT_TRUE(IsOk(distinct.ForEach([&](std::span<const Digest> batch) {
      visited.insert(visited.end(), batch.begin(), batch.end());
      return OkStatus();
    })));
    EXPECT_TRUE(visited == expected);
  }
}

}  // namespace

}  // namespace artifact_bloom
