#include "platform/content_hash.h"
#include "tests/harness/process.h"
#include "tests/sources/listings.h"

namespace artifact_bloom {
namespace {

SourceOptions OptionsFor(Algorithm algorithm, const std::string& format = "auto") {
  SourceOptions options{.format = format};
  EXPECT_TRUE(IsOk(options.layouts.SetAlgorithm(algorithm)));
  return options;
}

TEST(ContentHash, AgreesWithEachAlgorithmsOwnProgram) {
  const std::map<std::string_view, Strings> programs = {
      {"sha256", {"sha256sum"}},
      {"sha512-256", {"openssl", "dgst", "-sha512-256", "-r"}},
      {"blake2b-256", {"b2sum", "-l", "256"}},
      {"blake3", {"b3sum"}},
      {"sha1", {"sha1sum"}},
      {"md5", {"md5sum"}}};
  const TempDir folder;
  const std::string content(700'000, 'x');
  const std::string file = WriteFile(folder / "file", content);
  for (const Algorithm algorithm : Algorithm::All()) {
    const Strings& program = programs.at(algorithm.name());
    EXPECT_THAT(GatherText(MustExecute(program), OptionsFor(algorithm)).value().digests,
                ElementsAre(algorithm.OfEmptyBlob()));
    if (!CheckCanHash(algorithm).ok()) continue;
    SourceOptions options = OptionsFor(algorithm);
    options.hash = true;
    EXPECT_THAT(MustExecute(program, {.input = content}),
                testing::StartsWith(
                    algorithm.Hex(GatherSource(file, options).value().digests.at(0)) + " "));
  }
}

// $NAME and $TITLE are those of an algorithm, and $HEX is its digest.
std::string SpellFor(Algorithm algorithm, std::string_view text) {
  return absl::StrReplaceAll(std::string(text), {{"$NAME", std::string(algorithm.name())},
                                                 {"$TITLE", std::string(algorithm.title())},
                                                 {"$HEX", algorithm.Hex(Sample("a"))}});
}

TEST(ListingsOfAnAlgorithm, AreReadForItAndRefusedForEveryOther) {
  for (const std::string_view form :
       {"$NAME:$HEX\n", "$TITLE (file) = $HEX\n", "$NAME\n$HEX\n", "name,$NAME\nfile,$HEX\n",
        "file;$TITLE;$HEX\n", R"([{"path": "file", "$NAME": "$HEX"}])",
        R"([{"algorithm": "$TITLE", "hash": "$HEX"}])", "app@$NAME:$HEX\n"}) {
    for (const Algorithm listed : Algorithm::All()) {
      const std::string text = SpellFor(listed, form);
      for (const Algorithm wanted : Algorithm::All()) {
        const StatusOr<Gathered> gathered = GatherText(text, OptionsFor(wanted));
        const std::vector<Digest> own = {listed.FromBytes(AsText(Sample("a").bytes))};
        EXPECT_TRUE(wanted == listed ? gathered.ok() && gathered->digests == own : !gathered.ok())
            << text << " for " << wanted.name() << ": " << gathered.status();
      }
    }
  }
}

TEST(ListingsOfAnAlgorithm, GiveItsDigestsAloneWhereThereAreSeveral) {
  std::string header = "name";
  std::string row = "file";
  std::string prose;
  std::string tagged;
  const auto digest_of = [](Algorithm algorithm) {
    return algorithm.FromBytes(AsText(Sample(algorithm.name()).bytes));
  };
  for (const Algorithm algorithm : Algorithm::All()) {
    header += Cat(",", algorithm.name());
    row += "," + algorithm.Hex(digest_of(algorithm));
    prose += Cat("it has ", algorithm.Text(digest_of(algorithm)), ", and ");
    tagged += Cat(algorithm.title(), " (file) = ", algorithm.Hex(digest_of(algorithm)), "\n");
  }
  for (const Algorithm wanted : Algorithm::All()) {
    for (const auto& [format, text] :
         {std::pair("auto", Cat(header, "\n", row, "\n")), {"auto", tagged}, {"scan", prose}}) {
      const StatusOr<Gathered> gathered = GatherText(text, OptionsFor(wanted, format));
      ASSERT_TRUE(IsOk(gathered)) << wanted.name() << " in " << text;
      EXPECT_THAT(gathered->digests, ElementsAre(digest_of(wanted)))
          << wanted.name() << " in " << text;
    }
  }
}

TEST(ListingsOfAnAlgorithm, AreNoneThatAFormatOrAStoreKnowsToBeOfSha256) {
  const SourceOptions blake3 = OptionsFor(Algorithm(Algorithm::Id::kBlake3));
  for (const char* text : {"[[package]]\nchecksum = \"$A\"\n",
                           "version https://git-lfs.github.com/spec/v1\noid sha256:$A\n",
                           "blobs/sha256/$A\n", "cache/cas/$A\n"})
    EXPECT_TRUE(FailsWith(GatherText(Spell(text), blake3), StatusCode::kInvalidArgument, "sha256"))
        << text;
  EXPECT_TRUE(HoldsAlphaBetaGamma(
      GatherText(Spell("blobs/blake3/$A\nblobs/blake3/$B\nblake3/cas/$C\n"), blake3)));
}

TEST(LayoutsOfAnAlgorithm, MustHoldItsDigitsAndAreSuggestedAtItsLength) {
  const Algorithm md5(Algorithm::Id::kMd5);
  Layouts layouts;
  ASSERT_TRUE(IsOk(layouts.Add("{hex:0:2}/{hex:2:32}")));
  EXPECT_TRUE(FailsWith(layouts.SetAlgorithm(kSha256), StatusCode::kInvalidArgument,
                        "64 hex digits of sha256"));
  EXPECT_TRUE(IsOk(layouts.SetAlgorithm(md5)));
  const TempDir store;
  WriteFile(store / "files/md5/d4/1d8cd98f00b204e9800998ecf8427e", "");
  EXPECT_TRUE(FailsWith(GatherSource(store.path(), OptionsFor(md5)), StatusCode::kInvalidArgument,
                        "files/md5/{hex:0:2}/{hex:2:32}"));
}

}  // namespace
}  // namespace artifact_bloom
