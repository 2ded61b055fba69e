#include "tests/harness/process.h"
#include "tests/sources/listings.h"

// Listings that hold less than the store does, or more. A `replace` from one would go wrong.

namespace artifact_bloom {
namespace {

const SourceOptions kSkipping{.skip_invalid = true};

TEST(PartialListings, AreRefusedEvenWithSkipInvalid) {
  const std::string page = R"("Contents": [{"Key": "cas/$A"}, {"Key": "cas/$B"}])";
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"{" + page + R"(, "IsTruncated": true})", "IsTruncated"},
      {"{" + page + R"(, "nextPageToken": "2"})", "nextPageToken"},
      {"{" + page + R"(, "continuationToken": "2"})", "continuationToken"},
      {"{" + page + R"(, "links": {"next": "https://store.example/2"}})", "next"},
      {"{" + page + R"(, "ContinuationToken": "2", "IsTruncated": false})", "one page"},
      {"{" + page + ", \"NextToken\": \"2\"}\n{" + page + ", \"NextToken\": \"3\"}\n", "one page"},
      {"CONTENTS\tcas/$A\t5\nNEXTTOKEN\tabc\n", "NEXTTOKEN"},
      {"cas/$A\nfind: 'cas/ff': Permission denied\ncas/$B\n", "line 2: the tool"},
      {"cas/$A\nmc: <ERROR> Unable to list folder.\n", "the tool"},
      {"cas/$A\n2026/01/05 10:00:00 ERROR : error listing: EOF\n", "the tool"},
      {"$A\n$B\nERROR:  canceling statement due to statement timeout\n", "the tool"},
      {"<html><head><title>502 Bad Gateway</title></head></html>\n$A\n$B\n", "502 Bad Gateway"},
      {"cat: first: Permission denied\n$A\n$B\n", "line 1: the tool"},
      {"version https://git-lfs.github.com/spec/v1\noid sha256:$A\nfatal: bad object\n",
       "the tool"},
      {"Package: a\nSHA256: $A\ncat: b: Input/output error\n", "the tool"},
      {"name,sha256\na,$A\npsql: error: connection lost\n", "the tool"},
      {"{\"key\": \"cas/$A\"}\n{\"status\": \"error\", \"error\": {\"message\": \"EOF\"}}\n",
       "the tool"}};
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(Cat(GatherText(Spell(text), kSkipping).status()), HasSubstr(cause)) << text;
  }
}

TEST(PartialListings, AreRefusedIfMoreFollowsTheirCompressedStream) {
  for (const char* program : {"gzip", "bzip2", "xz", "zstd"}) {
    const std::string first = MustExecute({program, "-c"}, {.input = Spell("$A\n$B\n")});
    EXPECT_FALSE(GatherText(first + Spell("$C\n"), kSkipping).ok()) << program;
    EXPECT_TRUE(HoldsAlphaBetaGamma(
        GatherText(first + MustExecute({program, "-c"}, {.input = Spell("$C\n")}))))
        << program;
  }
}

TEST(PartialListings, AllPagesInARowAreAWholeListing) {
  const std::string first =
      R"({"IsTruncated": true, "NextContinuationToken": "2", "Contents": [{"Key": "cas/$A"}]})";
  const std::string last = R"({"IsTruncated": false, "ContinuationToken": "2", "NextMarker": "x",)"
                           R"("Contents": [{"Key": "cas/$B"}, {"Key": "cas/$C"}]})";
  for (const std::string& text :
       {Cat(first, "\n", last), Cat("[", first, ",\n", last, "]"),
        std::string(R"({"digests": ["$A", "$B", "$C"], "next": null, "NextToken": ""})"),
        std::string("note,sha256\nerror: disk,$A\nfind: x,$B\nok,$C\n")}) {
    EXPECT_TRUE(HoldsAlphaBetaGamma(GatherText(Spell(text)))) << text;
  }
}

TEST(VersionsOfMc, GiveOnlyTheObjectsThatExistNow) {
  struct Version {
    const char* digest;
    int number;
    bool is_marker;
  };
  const auto spell = [](const std::vector<Version>& versions, bool as_json) {
    std::string text;
    for (const auto& [digest, number, is_marker] : versions) {
      text += as_json ? Cat(R"({"size": )", is_marker ? 0 : 5, R"(, "key": "cas/)", digest,
                            R"(", "etag": "e", "versionOrdinal": )", number,
                            is_marker ? ", \"isDeleteMarker\": true}\n" : "}\n")
                      : Cat("[2026-01-05 10:00:00 UTC] ", is_marker ? "0B" : "5B",
                            " STANDARD 3f9c-77 v", number, is_marker ? " DEL" : " PUT", " cas/",
                            digest, "\n");
    }
    return Spell(text);
  };
  std::vector<Version> versions = {{"$A", 1, false}, {"$X", 3, true},  {"$X", 2, false},
                                   {"$X", 1, false}, {"$B", 2, false}, {"$B", 1, true},
                                   {"$C", 1, false}};
  for (const bool as_json : {false, true}) {
    EXPECT_TRUE(HoldsAlphaBetaGamma(GatherText(spell(versions, as_json), kSkipping)));
    EXPECT_THAT(Cat(GatherText(spell(versions, as_json)).status()), HasSubstr("deleted"));
  }
  std::ranges::reverse(versions);
  EXPECT_THAT(Cat(GatherText(spell(versions, false), kSkipping).status()), HasSubstr("order"));
}

TEST(Checksums, OfThePartsOfAnObjectAreNotItsDigest) {
  const std::string text = absl::StrReplaceAll(
      ReadFile(DataPath("listings") / "ok-checksum-type.json"), {{"FULL_OBJECT", "COMPOSITE"}});
  EXPECT_THAT(Cat(GatherText(text).status()), HasSubstr("COMPOSITE"));
}

TEST(SnapshotsAndTrash, AreNotPartOfAFolderUnlessItIsInsideOne) {
  const TempDir store;
  const std::string deleted = "cas/" + Sample("x").Hex();
  WriteFile(store / Spell("cas/$A"), "alpha");
  for (const char* copies : {".snapshot/daily/", ".zfs/snapshot/1/", ".Trash-1000/files/",
                             "lost+found/", "deep/#recycle/"}) {
    WriteFile(store / (copies + deleted), "deleted");
  }
  // Even root cannot look through a link to itself.
  std::filesystem::create_symlink("loop", store / "lost+found/loop");
  EXPECT_THAT(GatherSource(store.path()).value().digests, ElementsAre(Sha256::Of("alpha")));
  EXPECT_THAT(GatherSource(store / ".snapshot/daily").value().digests, ElementsAre(Sample("x")));
}

TEST(SnapshotsAndTrash, AreNotMixedWithTheStoreInAListing) {
  EXPECT_TRUE(HoldsAlphaBetaGamma(GatherText(Spell("cas/$A\n.zfs/1/cas/$X\ncas/$B\ncas/$C\n"))));
  EXPECT_THAT(Cat(GatherText(Spell("./.snapshot/1/cas/$X\n./cas/$A\n"), kSkipping).status()),
              HasSubstr("snapshots"));
}

}  // namespace

}  // namespace artifact_bloom
