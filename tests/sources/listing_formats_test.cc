#include "absl/strings/str_replace.h"
#include "tests/harness/process.h"
#include "tests/sources/listings.h"

namespace artifact_bloom {
namespace {

const char* const kMd5 = "4b200b7952291d050711199a910b8891";

TEST(ListingForms, WhatToolsPrintIsRead) {
  for (
      const std::string& text : std::vector<std::string>{
          "┌────┬────────┐\n│ id │ digest │\n├────┼────────┤\n│ 1 │ $A │\n│ 2 │ $B │\n│ 3 │ $C "
          "│\n└────┴───┘\n(3 строки)\n",
          "Timing is on.\n digest\n────────\n $A\n $B\n $C\n(3 lignes)\n\nTemps : 0,512 ms\n",
          "─[ RECORD 1 ]─\nid │ 1\ndigest │ $A\n─[ RECORD 2 ]─\nid │ 2\ndigest │ \n─[ RECORD 3 "
          "]─\nid │ 3\ndigest │ $B\n─[ RECORD 4 ]─\ndigest │ $C\n",
          Cat("CONTENTS\t\"", kMd5, "\"\tblobs/sha256/$A\t2026\t5\nOWNER\tme\t$X\nCONTENTS\t\"",
              kMd5, "\"\tblobs/sha256/$B\t2026\t5\nCONTENTS\te\tblobs/sha256/$C\t2026\t5\n"),
          R"([{"Path":"blobs/sha256/8e/$A","Name":"$A","Size":-1,"IsDir":true},
               {"Path":"blobs/sha256/8e/$A/data","Name":"data","Size":5,"IsDir":false},
               {"Path":"cas/f4/$B","Name":"$B","Size":5,"IsDir":false},
               {"Path":"cas/be/$C","Name":"$C","Size":5,"IsDir":false}])",
          R"({"Contents": [{"Key": "cas/$A", "ETag": "e", "ChecksumAlgorithm": ["CRC64NVME"]},
               {"Key": "index.json"}, {"Key": "cas/$B"}, {"Key": "cas/$C"}], "NextToken": null})",
          R"(["blobs/sha256/$A", "oci-layout", "blobs/sha256/$B", "blobs/sha256/$C"])",
          Cat(kMd5, "  a\n", kMd5, "  b\n$A  a\n$B *b\n$C  c\n$X$X  a\n"),
          "https://host/v2/app/blobs/sha256:$A\nhttps://host/b.whl#sha256=$B\nhttps://host/cas/"
          "$C?x=1\n",
          absl::StrReplaceAll("$A  a $X  b;$B  b;$C  c;", {{";", std::string(1, '\0')}}),
          R"([{"Path": "d", "IsDir": true}, {"Path": "d/a", "IsDir": false, "Hashes": {"sha256": "$A"}},
              {"Hashes": {"sha256": "$B"}}, {"Hashes": {"sha256": "$C"}}])",
          "digest,is_latest\n$A,false\n$B,true\n$C,true\n",
          "name,sha256\nblake3,$A\n5\" disk,$B\nmd5,$C\n",
          "blobs%2Fsha256%2F$A,5\nblobs%2Fsha256%2F$B,5\nblobs%2Fsha256%2F$C,5\n",
          "[[package]]\nfiles = [\n {file = \"a\", hash = \"sha256:$A\"},\n {file = \"b\", hash = "
          "\"sha256:$B\"},\n {file = \"c\", hash = \"sha256:$C\"},\n]\n[metadata]\ncontent-hash = "
          "\"$X\"\n",
          R"([{"url": "https://host/blobs/sha256:$A", "digest": "$A"}, {"digest": ["$B", "$C"]}])"}) {
    EXPECT_TRUE(HoldsAlphaBetaGamma(GatherText(Spell(text)))) << text;
  }
}

TEST(ListingForms, WhatWouldLoseADigestIsRefusedByItsCause) {
  std::string long_json = "[";
  for (int i = 0; i < 5000; ++i) long_json += R"({"digest": "$A"},)";
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"$A  a.tar$B  b.tar\n", "several digests"},
           {"Algorithmus  Wert  Pfad\nSHA256  $A  a.tar\n", "does not start with a digest"},
           {"$A $B $C\n", "holds a digest too"},
           {"jtP2rWhblZ6tcCJRjhr3bNgW+OjsfM3aHtQBjo8iI/g=\n$B\n", "base 64"},
           {"jtP2rWhblZ6tcCJRjhr3bNgW-OjsfM3aHtQBjo8iI_g\n$B\n", "line 1"},
           {long_json + R"({"digest": "$B", "parent": "$C"}])", "parent"},
           {R"([{"size": 1}, {"digest": "$A"}])", "has no"},
           {R"([{"digest": "$A", "url": "https://host/blobs/sha256:$B"}])", "url"},
           {R"([{"hash": "$A", "type": "blake3"}])", "blake3"},
           {R"({"files": [{"hash": "$A"}], "algorithm": "blake3"})", "blake3"},
           {"// exported\n[{\"digest\": \"$A\"}]", "line 1: the JSON is malformed"},
           {"```json\n{\"digest\": \"$A\"}\n```\n", "line 1: the JSON is malformed"},
           {"[\n{\"digest\": \"$A\", \"size\": NaN}\n]\n", "line 2: the JSON is malformed"},
           {"a,$A,sha3-256\n", "sha3-256"},
           {"cas/8e/$A\ncas/f4/f44e6", "5 hex digits"},
           {"blobs/sha256/8e/$A/data\nblobs/sha256/f4/$B/da", "cut short"},
           {"./sha256/8e/$A\n./sha256/f4/$B\n./sha256/f4/$B/data\n", "above its folder blobs"},
           {"-----BEGIN PGP SIGNED MESSAGE-----\n\n$A  a\n", "signature"},
           {Cat("SHA256 (a) = $A\nMD5 (b) = ", kMd5, "\n"), "line 2"},
           {"checksum mismatch\n", "no SHA-256 digest"},
           {"$A  a\nsha256sum: b: Is a directory\n", "line 2: the tool that made it failed"},
           {R"([{"Path": "sha256/8e/$A", "IsDir": true}])", "it is a folder"},
           {"ERROR: column digest does not exist\n", "the tool that made it failed"},
           {"ac/$A\nac/$B\n", "passed over 2 (action key)"}}) {
    EXPECT_THAT(Cat(GatherText(Spell(text)).status()), HasSubstr(cause)) << text.substr(0, 200);
  }
}

TEST(ListingForms, AnEmptyFileIsRefusedWhereverItsSizeStands) {
  const auto gather = [](const char* line, const char* size) {
    return GatherText(Spell(absl::StrReplaceAll(line, {{"SIZE", size}})));
  };
  for (const char* line : {
           "2026-01-05 10:00:00 SIZE cas/8e/$A",                        // aws s3 ls
           "CONTENTS\tcas/8e/$A\t2026-01-05T10:00:00\tSIZE\tSTANDARD",  // aws s3api
           "        SIZE cas/8e/$A",                                    // rclone ls
           "        SIZE 2026-01-05 10:00:00.000000000 cas/8e/$A",      // rclone lsl
           "[2026-01-05 10:00:00 UTC]     SIZEB STANDARD cas/8e/$A",    // mc ls
           "-rw-r--r-- 1 0 0 SIZE Jan  5 10:00 cas/8e/$A",              // ls -ln
           "-rw-r--r-- 1 0 0 SIZE  5. Jan 10:00 cas/8e/$A",
           "-rw-r--r-- 0/0 SIZE 2026-01-05 10:00 cas/8e/$A",               // tar -tv
           "  77  0 -rw-r--r--  1 root root SIZE Jan  5 10:00 cas/8e/$A",  // find -ls
           "cas/8e/$A SIZE",
           R"("bucket","cas/8e/$A","SIZE")",
           R"([{"Key": "cas/8e/$A", "Owner": {}, "Size": SIZE}])",
       }) {
    EXPECT_THAT(Cat(gather(line, "0").status()), HasSubstr("the file is empty")) << line;
    EXPECT_THAT(gather(line, "5").value().digests, ElementsAre(Sha256::Of("alpha"))) << line;
  }
  EXPECT_THAT(gather("lrwxrwxrwx 0/0 SIZE 2026-01-05 10:00 cas/8e/$A -> x", "0").value().digests,
              ElementsAre(Sha256::Of("alpha")));
}

TEST(ListingForms, ADeletedObjectOfAVersionedBucketIsNotTaken) {
  for (
      const char* text : {
          "b,cas/$A,v1,true,false,5\nb,cas/$B,v3,true,true,\nb,cas/$B,v2,false,false,4\n",
          "key,is_latest,is_delete_marker\ncas/$A,true,false\ncas/$B,true,true\ncas/"
          "$B,false,false\n",
          "DELETEMARKERS\tTrue\tcas/$B\tv3\nVERSIONS\te\tTrue\tcas/$A\t5\nVERSIONS\te\tFalse\tcas/"
          "$B\t4\n",
          R"({"Versions": [{"Key": "cas/$A", "IsLatest": true}, {"Key": "cas/$B", "IsLatest": false}],
               "DeleteMarkers": [{"Key": "cas/$B", "IsLatest": true}]})",
      }) {
    EXPECT_THAT(Cat(GatherText(Spell(text)).status()), HasSubstr("delete marker")) << text;
    EXPECT_THAT(GatherText(Spell(text), {.skip_invalid = true}).value().digests,
                ElementsAre(Sha256::Of("alpha")))
        << text;
  }
}

TEST(ListingForms, JsonLinesGoOnAfterAnyAmountOfOtherText) {
  std::string text = "{\"digest\": \"$A\"}\n";
  for (int i = 0; i < 30; ++i) text += Cat("log: ", std::string(100'000, '.'), "\n");
  const auto gathered = GatherText(Spell(text + "{\"digest\": \"$B\"}\n{\"digest\": \"$C\"}\n"),
                                   {.skip_invalid = true});
  ASSERT_TRUE(HoldsAlphaBetaGamma(gathered));
  EXPECT_EQ(gathered->skipped.size(), 30);
}

TEST(ListingForms, AnAlgorithmAfterItsValueSkipsThatRecord) {
  const auto gathered = GatherText(
      Spell(R"([{"hash": "$X", "algorithm": "blake3"}, {"hash": "$A", "algorithm": "sha256"},
                {"hash": "$B"}, {"hash": "$X", "hash_type": "k12"}, {"hash": "$C"}])"),
      {.skip_invalid = true});
  ASSERT_TRUE(HoldsAlphaBetaGamma(gathered));
  EXPECT_THAT(gathered->skipped, ElementsAre(HasSubstr("blake3"), HasSubstr("k12")));
}

TEST(ListingForms, AnEmptyResultIsNoError) {
  for (const char* text :
       {"[]", "[]\n\n[]\n", "{\"Contents\": []}\n", "sha256\n", " id | hash\n--+--\n(0 Zeilen)\n",
        "(0 rows)\n\nTime: 1 ms\n", "None\n", "null\n", "REPOSITORY   TAG   DIGEST   IMAGE ID\n"}) {
    const auto gathered = GatherText(text);
    ASSERT_TRUE(IsOk(gathered)) << text;
    EXPECT_TRUE(gathered->digests.empty()) << text;
  }
}

TEST(ListingForms, EachReasonIsCounted) {
  using testing::Pair;
  EXPECT_THAT(GatherText(Spell(Cat("# $X\n$A  $X\n", kMd5, "  $X\n")))->passed_over,
              ElementsAre(Pair("another algorithm", 1), Pair("comment", 1), Pair("file name", 2)));
  EXPECT_THAT(GatherText(Spell("cas/$A\nac/$X\ntmp/$X\n"))->passed_over,
              ElementsAre(Pair("action key", 1), Pair("other file", 1)));
  EXPECT_THAT(GatherText(Spell("a,b\n$A,$X\n"), {.column = "a"})->passed_over,
              ElementsAre(Pair("column not chosen", 1)));
}

TEST(ListingForms, ADigestIsCountedOnceInEverySpelling) {
  const std::string hex = Sample("x").Hex();
  std::string pairs = hex.substr(0, 2);
  for (size_t i = 2; i < hex.size(); i += 2) pairs += ":" + hex.substr(i, 2);
  for (const std::string& spelling :
       {hex, hex.substr(0, 20), "app@sha256:" + hex, pairs, std::string(kMd5),
        std::string("jtP2rWhblZ6tcCJRjhr3bNgW+OjsfM3aHtQBjo8iI/g=")}) {
    EXPECT_THAT(GatherText(Spell(Cat("# was ", spelling, " once\n$A\n")))->passed_over,
                ElementsAre(testing::Pair("comment", 1)))
        << spelling;
  }
  EXPECT_TRUE(
      GatherText(Spell("# 2026-12-25 10:00:00, internationalisations\n$A\n"))->passed_over.empty());
}

TEST(ListingForms, AFieldThatAWindowWrapsIsJoinedAndMayBeChosen) {
  const std::string hex = Sha256::Of("beta").Hex();
  const std::string text =
      Spell(Cat("Hash : $A\nParent : $X\n\nHash : ", hex.substr(0, 50), "\n       ", hex.substr(50),
                "\nParent : $X\n\nHash : $C\nParent : $X\n"));
  EXPECT_THAT(Cat(GatherText(text).status()), HasSubstr("--column"));
  EXPECT_TRUE(HoldsAlphaBetaGamma(GatherText(text, {.column = "hash"})));
}

TEST(ListingForms, ALongLineLosesNothing) {
  const std::vector<Digest> digests = Samples("long", 12'000);
  std::string keys;
  for (const Digest& digest : digests) keys += Cat("blobs/sha256/", digest.Hex(), "\t");
  EXPECT_EQ(GatherText(keys).value().digests, digests);
  EXPECT_THAT(GatherText(Spell(Cat("$A  ", std::string(900'000, '('), "\n"))).value().digests,
              ElementsAre(Sha256::Of("alpha")));
  std::string arrows = "cas/8e/$A\n";
  for (int i = 0; i < 200'000; ++i) arrows += "-> ";
  EXPECT_THAT(GatherText(Spell(arrows + "cas/f4/$B -> cas/be/$C\n")).value().digests,
              ElementsAre(Sha256::Of("alpha"), Sha256::Of("beta")));
}

TEST(ListingForms, TheOtherPathsTellAnLfsObjectFromAnActionKey) {
  const std::string hex = "acac" + Sample("x").Hex().substr(4);
  const std::string path = Cat("ac/ac/", hex, "\n");
  EXPECT_EQ(GatherText(Spell(path + "8e/d3/$A\n"))->digests.size(), 2);
  EXPECT_THAT(GatherText(Spell(path + "cas/8e/$A\n"))->digests, ElementsAre(Sha256::Of("alpha")));
  EXPECT_THAT(Cat(GatherText(path).status()), HasSubstr("action key"));
}

TEST(ListingForms, CompressedInputIsReadAndItsDamageNoticed) {
  const std::vector<Digest> digests = Samples("long", 5000);
  for (const char* program : {"gzip", "bzip2", "xz", "zstd"}) {
    std::string packed = Execute({program, "-c"}, {.input = HexLines(digests)}).out;
    EXPECT_EQ(GatherText(packed).value().digests, digests) << program;
    EXPECT_EQ(GatherText(packed + packed).value().digests.size(), 10'000) << program;
    EXPECT_THAT(Cat(GatherText(packed.substr(0, packed.size() - 1)).status()),
                HasSubstr("ends early"));
    packed[packed.size() - 5] ^= 1;
    EXPECT_THAT(Cat(GatherText(packed).status()), HasSubstr("damaged")) << program;
  }
}

}  // namespace

}  // namespace artifact_bloom
