#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "tests/sources/listings.h"

namespace artifact_bloom {
namespace {

std::vector<std::filesystem::path> Listings(std::string_view prefix) {
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(DataPath("listings"))) {
    if (entry.path().filename().native().starts_with(prefix)) paths.push_back(entry.path());
  }
  return paths;
}

std::string AsUtf16(const std::string& text, bool is_little_endian) {
  std::string wide;
  for (const char c : text) wide += is_little_endian ? std::string{c, '\0'} : std::string{'\0', c};
  return wide;
}

TEST(Listings, EveryGoodFileGivesItsThreeDigests) {
  ASSERT_GE(Listings("ok-").size(), 25);
  for (const auto& path : Listings("ok-"))
    EXPECT_TRUE(HoldsAlphaBetaGamma(GatherSource(path))) << path;
}

TEST(Listings, EveryWayOfSavingGivesTheSame) {
  for (const auto& path : Listings("ok-")) {
    const std::string text =
        absl::StrReplaceAll(ReadFile(path), {{"\r\n", "\n"}, {"\xef\xbb\xbf", ""}});
    if (text.contains('\0')) continue;
    // Base 64 is the one spelling in which case counts.
    const bool has_base64 = text.contains("jtP2");
    const std::vector<std::string> variants = {
        absl::StrReplaceAll(text, {{"\n", "\r\n"}}),
        absl::StrReplaceAll(text, {{"\n", "\r"}}),
        absl::StrReplaceAll(text, {{"\n", "\n\n"}}),
        "\xef\xbb\xbf" + text,
        "\n\n" + text + "\n\n",
        std::string(Trim(text)),
        absl::StrReplaceAll(text, {{"alpha", "\xe4lpha"}}),
        "\xff\xfe" + AsUtf16(text, true),
        "\xfe\xff" + AsUtf16(text, false),
        AsUtf16(text, true),
        has_base64 || path.extension().native().starts_with(".json") ? text
                                                                     : absl::AsciiStrToUpper(text),
        has_base64 ? text : absl::AsciiStrToLower(text)};
    for (size_t i = 0; i < variants.size(); ++i) {
      EXPECT_TRUE(HoldsAlphaBetaGamma(GatherText(variants[i]))) << path << ", variant " << i;
    }
  }
}

TEST(Listings, EveryBadFileIsRefusedByNameLineAndCause) {
  for (const auto& [name, line, cause] : std::vector<std::array<std::string, 3>>{
           {"bad-short.txt", ", line 2", "63 hex digits"},
           {"bad-sha1.txt", ", line 2", "SHA-1"},
           {"bad-sha512.txt", ", line 2", "SHA-512"},
           {"bad-sha3.txt", ", line 2", "SHA3-256"},
           {"bad-two-columns.csv", "", "--column"},
           {"bad-type-column.csv", ", line 2", "sha3-256"},
           {"bad-algorithm-key.jsonl", ", line 1", "sha3-256"},
           {"bad-record-without-digest.json", ", line 6", "has no"},
           {"bad-paths-cut.txt", ", line 3", "49 hex digits"},
           {"bad-one-page.json", "", "one page of several"},
           {"bad-next-token.json", "", "one page of several"},
           {"bad-tool-error.txt", ", line 4", "ExpiredToken"},
           {"bad-cut.txt.gz", "", "ends early"}}) {
    EXPECT_THAT(Cat(GatherSource(DataPath("listings") / name).status()),
                testing::AllOf(HasSubstr(name + line + ": "), HasSubstr(cause)));
  }
}

TEST(Listings, AFileGivesAllOfItsDigestsOrNone) {
  for (const char* name : {"either-pip-url.txt", "either-spdx.json", "either-uv.lock"}) {
    EXPECT_TRUE(HoldsAlphaBetaGamma(GatherSource(DataPath("listings") / name))) << name;
  }
  for (const auto& [name, cause] : {std::pair("either-base64-first.txt", "base 64"),
                                    {"either-digests-on-one-line.txt", "one on each line"},
                                    {"either-docker-save.json", "--column"}}) {
    EXPECT_THAT(Cat(GatherSource(DataPath("listings") / name).status()), HasSubstr(cause));
  }
  for (const auto& path : Listings("none-"))
    EXPECT_TRUE(GatherSource(path).value().digests.empty());
}

TEST(Listings, TakesDigestsFromTheirPlaceOnly) {
  for (const char* text :
       {"$A  $X\n$B  a,$X\n$C  --hash=sha256:$X\n", "Checksums of release 4\n$A\n$B\n$C\n",
        "name,sha256,sha3-256\na,$A,$X\n\"b\nc \"\"d\"\"\",$B,$X\nc,$C,$X\n",
        "a\t$A\nb\t$B\nc\t$C\n",
        "SHA-256 of the release,\n,\nname,digest\na,$A\nname,digest\nb,$B\nc,$C\n",
        "\"digest\"\n\"$A\"\n\"$B\"\n\"$C\"\n",
        "| file | hash |\n|---|---|\n| a | $A |\n| b | $B |\n| c | $C |\n",
        "digest\n$A\ndigest\n$B\n$C\n", "[\"$A\", \"sha256:$B\", null, \"$C\"]",
        "{\"digests\": [\"$A\"]} {\"digests\": [\"$B\", \"$C\"]}",
        "cache/ac/$X\ncache/cas/$A\nindex.json\nblobs/sha256/$B\nrepo/_layers/sha256/$X/"
        "link\ncas.v2/be/$C-12-345\n"}) {
    EXPECT_TRUE(HoldsAlphaBetaGamma(GatherText(Spell(text)))) << text;
  }
}

TEST(Listings, RefusesRatherThanGuesses) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"hello\nworld\n", "no SHA-256 digest"},
           {"# only a comment\n", "no SHA-256 digest"},
           {"$A\nhello\n", "line 2"},
           {"8ed3f6ad\n$A\n", "line 1"},
           {"$A0\n", "65 hex digits"},
           {"name,sha256\na,\nb,$B\n", "line 2"},
           {"name,sha256\na,abc\nb,$B\n", "line 2"},
           {"$A\t$B\n", "--column"},
           {"name,sha256\n$A,abc\n", "--column"},
           {"a.tar $A\n", "--column"},
           {"sha3_256\n$A\n", "another algorithm"},
           {"name,blake3\na,$A\n", "no column"},
           {"Algorithm,Hash\nSHA3_256,$A\n", "SHA3_256"},
           {"name,sha256\nb,$B\n\"a,$A\n", "never closed"},
           {"[{\"name\": \"$A\"}]", "--column"},
           {"[{\"digest\": \"$A\", \"parent\": \"$B\"}]", "--column"},
           {"[\"$A\", \"$B\"", "cut short"},
           {"{\"digest\": \"$A\"}\n{\"size\": 1}\n", "line 2"},
           {"[{\"hash\": \"$A\", \"algorithm\": \"blake3\"}]", "blake3"},
           {"a==1 --hash=sha384:$A\n", "sha384"},
           {"SHA1 hash of a:\n$A\n", "sha1"},
           {"Package: a\nFilename: a.deb\n\nPackage: b\nSHA256: $B\n", "no SHA256"},
           {"cache/ac/$A\n", "no SHA-256 digest"},
           {"blobs/sha256/$A\nblobs/sha512/$A$A\n", "SHA-512"},
           {"$A\n" + std::string(1'100'000, 'x'), "line 2: the line is longer than 1"},
           {"[\"$A\", \"" + std::string(3'000'000, 'x'), "longer than 1"},
           {"\xff\xfe" + AsUtf16(Spell("$A\n"), true) + "x", "middle of a character"},
           {"PK\3\4", "save it as CSV"}}) {
    EXPECT_THAT(Cat(GatherText(Spell(text)).status()), HasSubstr(cause)) << text.substr(0, 200);
  }
}

TEST(Listings, ColumnSettlesWhatIsAmbiguous) {
  const std::string table = Spell("parent,child\n$X,$A\n$X,$B\n$X,$C\n");
  EXPECT_TRUE(HoldsAlphaBetaGamma(GatherText(table, {.column = "Child"})));
  EXPECT_TRUE(HoldsAlphaBetaGamma(GatherText(table, {.column = "2"})));
  EXPECT_THAT(Cat(GatherText(table, {.column = "aunt"}).status()), HasSubstr("no column"));
  EXPECT_TRUE(HoldsAlphaBetaGamma(GatherText(Spell("a $A\nb $B\nc $C\n"), {.column = "2"})));
  const std::string json =
      Spell(R"({"config": {"digest": "$X"}, "layers": [{"digest": ["$A", "$B", "$C"]}]})");
  EXPECT_TRUE(HoldsAlphaBetaGamma(GatherText(json, {.column = "layers.digest"})));
}

TEST(Listings, SkipInvalidReportsEachLine) {
  const auto gathered = GatherText(Spell("$A  a\nabc\n$B  b\n$X0\n$C\n"), {.skip_invalid = true});
  ASSERT_TRUE(HoldsAlphaBetaGamma(gathered));
  EXPECT_THAT(gathered->skipped, ElementsAre(HasSubstr("line 2"), HasSubstr("line 4")));
  EXPECT_EQ(gathered->lines[1], Spell("$B  b"));
}

TEST(Listings, ReadPastTheSampleInEveryShape) {
  const auto digests = Samples("long", 12'000);
  std::string json = "[null";
  std::string csv = "n,digest\r\n";
  for (const Digest& digest : digests) {
    json += Cat(R"(,{"digest":")", digest.Text(), "\"}");
    csv += Cat("1,", digest.Hex(), "\r\n");
  }
  for (const std::string& text : {json + "]", csv, AsUtf16(csv, true), HexLines(digests)}) {
    EXPECT_EQ(GatherText(text).value().digests, digests);
  }
  EXPECT_THAT(Cat(GatherText(csv + "1,bad").status()), HasSubstr("line 12002"));
  EXPECT_TRUE(GatherText(" \n").value().digests.empty());
}

TEST(Listings, KeysKeepTheirSpacesAndRefuseBadUtf8) {
  const SourceOptions keys{.format = "keys"};
  EXPECT_THAT(GatherText("a \r\n\nb\t\n", keys)->digests,
              ElementsAre(*DigestOfKey({"a "}, {}), *DigestOfKey({"b", ""}, {})));
  EXPECT_THAT(Cat(GatherText("ok\nb\xe9ta\n", keys).status()),
              testing::ContainsRegex("line 2.*UTF-8"));
}

}  // namespace

}  // namespace artifact_bloom
