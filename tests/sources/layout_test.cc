#include "absl/strings/escaping.h"
#include "tests/harness/process.h"
#include "tests/sources/listings.h"

namespace artifact_bloom {
namespace {

SourceOptions WithLayouts(const Strings& layouts) {
  SourceOptions options;
  for (const std::string& layout : layouts) EXPECT_TRUE(IsOk(options.layouts.Add(layout)));
  return options;
}

class OwnLayouts : public testing::Test {
 protected:
  // The path of each of alpha, beta and gamma. A * becomes another name for each.
  static Strings PathsIn(const std::string& layout) {
    Strings paths;
    for (const Digest& digest : AlphaBetaGamma()) {
      paths.push_back(DigestTemplate::ParseLayout(layout).value().Expand(
          kSha256, digest, {{Cat("models--", paths.size())}}));
    }
    return paths;
  }
  std::string Store(const Strings& paths) {
    const std::string root = folder_ / Cat("store", stores_++);
    for (const std::string& path : paths) WriteFile(Cat(root, "/", path), "blob");
    return root;
  }
  StatusOr<std::vector<Digest>> Read(const std::string& source, const Strings& layouts) {
    AB_ASSIGN_OR_RETURN(Gathered gathered, GatherSource(source, WithLayouts(layouts)));
    SortUnique(gathered.digests);
    return gathered.digests;
  }
  std::string Listing(const std::string& text) { return WriteFile(folder_ / "listing", text); }

  const std::vector<Digest> all_ = [] {
    std::vector<Digest> digests = AlphaBetaGamma();
    SortUnique(digests);
    return digests;
  }();

 private:
  TempDir folder_;
  int stores_ = 0;
};

TEST_F(OwnLayouts, AreSuggestedByTheRefusalAndThenReadFromFoldersAndEveryKindOfListing) {
  for (const std::string layout :
       {"data/{hex:0:2}/{hex}", "blobs/sha256-{hex}", "*/blobs/{hex}", "{hex}", "{hex:0:2}/{hex}",
        "{hex:0:2}/{hex:2:64}", "{hex:0:2}/{hex:2:4}/{hex}.zst", "{hex:0:3}/{hex:3:64}.gz"}) {
    SCOPED_TRACE(layout);
    const Strings paths = PathsIn(layout);
    const std::string store = Store(paths + Strings{"README", "tmp/upload"});
    EXPECT_TRUE(FailsWith(Read(store, {}), StatusCode::kInvalidArgument,
                          Cat("--layout '", layout, "' would take them")));
    EXPECT_EQ(Read(store, {layout}).value(), all_);
    for (const std::string line : {"./@", "/srv/my store/@", "2026-01-02 03:04:05       4 prefix/@",
                                   R"({"Key": "p/@"})", R"("bucket","p/@","4")"}) {
      std::string listing;
      for (const std::string& path : paths)
        listing += absl::StrReplaceAll(line, {{"@", path}}) + "\n";
      EXPECT_EQ(Read(Listing(listing), {layout}).value_or(std::vector<Digest>()), all_) << listing;
    }
  }
}

TEST_F(OwnLayouts, TakeOnlyPathsThatMatchWhole) {
  const std::string other = Sample("x").Hex();
  const std::string shard = other.substr(0, 2);
  const std::string store =
      Store(PathsIn("data/{hex:0:2}/{hex}") +
            Strings{"index/" + other, "data/00/" + other, Cat("data/", shard, "/", other, ".tmp"),
                    Cat("old/data/", shard, "/", other), "blobs/sha256/" + other,
                    Cat(".snapshot/data/", shard, "/", other)});
  EXPECT_EQ(Read(store, {"data/{hex:0:2}/{hex}"}).value(), all_);
  EXPECT_EQ(Read(store, {"data/{hex:0:2}/{hex}", "index/{hex}"}).value().size(), 4);
  EXPECT_TRUE(
      FailsWith(Read(store, {"packs/{hex}"}), StatusCode::kInvalidArgument, "matches a --layout"));
  WriteFile(Cat(store, "/data/", shard, "/", other), "");
  EXPECT_FALSE(Read(store, {"data/{hex:0:2}/{hex}"}).ok());
}

TEST_F(OwnLayouts, InAListingAllStartAtOneRoot) {
  EXPECT_EQ(Read(Listing(Spell("./$A\n./$B\n./tmp/$X\n./$C\n")), {"{hex}"}).value(), all_);
  EXPECT_TRUE(FailsWith(Read(Listing(Spell("./tmp/$X\n./$A\n")), {"{hex}"}),
                        StatusCode::kInvalidArgument, "below both"));
}

TEST_F(OwnLayouts, ThatAreUnknownAreCountedBesideAKnownOne) {
  const std::string store =
      Store(PathsIn("blobs/sha256/{hex}") + PathsIn("packs/{hex:0:2}/{hex}") +
            Strings{Spell("extra/$X.json"), Spell("repositories/a/_layers/sha256/$X/link")});
  Gathered gathered;
  SourceSink sink = gathered.Sink();
  std::string advice;
  sink.on_unmatched = [&](const UnmatchedFiles& files) { advice = files.Describe(); };
  ASSERT_TRUE(IsOk(ReadSource(store, {}, sink)));
  EXPECT_EQ(gathered.digests.size(), 3);
  EXPECT_THAT(advice,
              HasSubstr("4 files are named like digests and match no layout, such as packs/"));
  EXPECT_THAT(advice, HasSubstr("--layout 'packs/{hex:0:2}/{hex}' would take 3 of them"));
}

TEST(LayoutTemplates, MustBeRelativeAndSpellTheWholeDigest) {
  for (const char* text : {"", "/{hex}", "a//{hex}", "../{hex}", "{hex}/", "**/{hex}", "data/*",
                           "{hex:0:63}", "*a*b*{hex}", "{sha}"}) {
    EXPECT_FALSE(Layouts().Add(text).ok()) << text;
  }
}

class AnyText : public testing::Test {
 protected:
  StatusOr<Gathered> Read(const std::string& text, const std::string& format = "scan") const {
    return GatherSource(WriteFile(folder_ / "text", Spell(text)), {.format = format});
  }

 private:
  TempDir folder_;
};

TEST_F(AnyText, GivesEveryDigestInOrderAndOtherFormatsPointToIt) {
  const std::string sri =
      "sha256-" + absl::Base64Escape(std::string(AsText(Sha256::Of("beta").bytes)));
  for (const std::string& text : Strings{
           "files:\n  - name: a\n    sum: $A\n  - url: https://x/y?sha256%3A$B\n    id: '0x$C'\n",
           "<a><sha256>$A</sha256><b id=\"sha256:$B\"/>\n<c h='$C'/></a>",
           "SPDXVersion: 2.3\nFileChecksum: SHA256: $A\nFileChecksum: SHA3-256: $X\nx: $B y_$C.z\n",
           R"({"a.tar": "$A", "b": {"integrity": ")" + sri +
               R"(", "blake3": "$X"}, "c": "x\n$C"})"}) {
    SCOPED_TRACE(text);
    EXPECT_EQ(Read(text).value().digests, AlphaBetaGamma());
    EXPECT_TRUE(FailsWith(Read(text, "auto"), StatusCode::kInvalidArgument, "--format scan"));
  }
}

TEST_F(AnyText, LeavesOutOtherAlgorithmsAndLongerWords) {
  const Gathered gathered =
      GatherText(Spell("blake3:$X blake2b-256=$X sha512/256:$X keccak256-$X $X$X g$X $X0 $A"),
                 {.format = "scan"})
          .value();
  EXPECT_THAT(gathered.digests, ElementsAre(Sha256::Of("alpha")));
  EXPECT_EQ(gathered.passed_over.at(kAnotherAlgorithm), 4);
  EXPECT_TRUE(FailsWith(Read("nothing here"), StatusCode::kInvalidArgument, "no SHA-256"));
}

TEST_F(AnyText, FindsWordsAcrossThePiecesOfOneLongLine) {
  const std::vector<Digest> digests = Samples("a", 20'000);
  std::string line;
  for (const Digest& digest : digests)
    line += Cat("blake3:", digest.Hex(), ", ", digest.Hex(), ";");
  EXPECT_TRUE(Read(line).value().digests == digests);
}

}  // namespace
}  // namespace artifact_bloom
