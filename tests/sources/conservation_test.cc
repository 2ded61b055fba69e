#include <random>

#include "absl/strings/str_replace.h"
#include "tests/sources/listings.h"
#include "tests/support/samples.h"

// No digest vanishes unreported, whatever happens to a listing.

namespace artifact_bloom {
namespace {

struct Shape {
  std::string start;
  // $D is the record's digest, $2 its first two digits, and $X one that is no content.
  std::string record;
  std::string end;
};

std::vector<Shape> Shapes() {
  return {
      {"", "$D\n"},
      {"digests\n", "sha256:$D\n"},
      {"", "$D  old/$X\n"},
      {"", "MD5 (f$2$X) = 4b200b7952291d050711199a910b8891\nSHA256 (f$2$X) = $D\n"},
      {"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n", "$D  f\n",
       "-----BEGIN PGP SIGNATURE-----\n\nAAAA\n-----END PGP SIGNATURE-----\n"},
      {"name,sha256,blake3\n", "\"a, b\",$D,$X\n"},
      {" id | digest\n----+---\n", "  1 | \\x$D\n", "(4 rows)\n"},
      {"", "-[ RECORD 1 ]--\nname   | f\ndigest | $D\n"},
      {"", "Algorithm : SHA256\nHash      : $D\nPath      : C:\\$X\n\n"},
      {"", "SHA256 hash of f:\n$D\nCertUtil: -hashfile command completed successfully.\n"},
      {"", "Package: p\nFilename: $X.deb\nSHA256: $D\n\n"},
      {"", "[[package]]\nname = \"p\"\nchecksum = \"$D\"\n# was $X\n"},
      {"", "p==1 \\\n  --hash=sha256:$D\n"},
      {"", "version https://git-lfs.github.com/spec/v1\noid sha256:$D\nsize 5\n"},
      {"", "v2/blobs/sha256/$2/$D/data\nv2/repositories/r/_layers/sha256/$X/link\n"},
      {"", "cas/$2/$D\tac/$X\t"},
      {"", "\"bucket\",\"sha256/$2/$D\",\"5\"\n"},
      {"", "{\"digest\": \"sha256:$D\", \"name\": \"old/$X\"}\n"},
      {"{\"Contents\": [",
       "{\"Key\": \"cas/$2/$D\", \"ETag\": \"e\", \"Owner\": {\"ID\": \"$X\"}},\n", "null]}"},
  };
}

struct Planted {
  std::string text;
  std::vector<Digest> content;
};

Planted Plant(const Shape& shape) {
  Planted planted{shape.start};
  for (int i = 0; i < 4; ++i) {
    const Digest digest = Sample("content", i);
    const Digest decoy = Sample("decoy", i);
    planted.text += absl::StrReplaceAll(
        shape.record,
        {{"$D", digest.Hex()}, {"$2", digest.Hex().substr(0, 2)}, {"$X", decoy.Hex()}});
    planted.content.push_back(digest);
  }
  planted.text += shape.end;
  return planted;
}

std::string Mutate(std::string text, std::mt19937& random) {
  const size_t at = random() % text.size();
  const std::string_view marks = "\n\t ,;|\"#:/{}[]=g0-";
  const char mark = marks[random() % marks.size()];
  switch (random() % 6) {
    case 0:
      return text.substr(0, at);
    case 1:
      return text.erase(at, 1 + (random() % 30));
    case 2:
      return text.insert(at, 1, mark);
    case 3:
      return text.replace(at, 1, 1, mark);
    case 4:
      return text.erase(std::min(text.find('\n', at), text.size() - 1), 1);
    default:
      return text.insert(text.rfind('\n', at) + 1, Sample("stray").Hex() + mark);
  }
}

// The words that have enough hex to know a digest by, and that no taken digest explains.
int64_t CountUntaken(const std::string& text, const std::vector<Digest>& taken) {
  const std::string all_taken = HexLines(taken);
  int64_t count = 0;
  for (size_t start = 0; start < text.size(); ++start) {
    const size_t end = std::min(text.find_first_not_of("0123456789abcdefg", start), text.size());
    if (end - start >= 41 && !all_taken.contains(text.substr(start, end - start))) ++count;
    start = end;
  }
  return count;
}

TEST(Conservation, EveryFormGivesItsDigestsAndCountsItsDecoys) {
  for (const Shape& shape : Shapes()) {
    const Planted planted = Plant(shape);
    const auto gathered = GatherText(planted.text);
    ASSERT_TRUE(IsOk(gathered)) << planted.text;
    EXPECT_EQ(gathered->digests, planted.content) << planted.text;
    EXPECT_EQ(gathered->passed_over.empty(), !shape.record.contains("$X")) << planted.text;
  }
}

// Two digits or fewer may be the name of a store's folder.
TEST(Conservation, ACutInsideADigestIsNeitherAnEmptyResultNorAShorterOne) {
  for (const Shape& shape : Shapes()) {
    const Planted planted = Plant(shape);
    for (const Digest& digest : std::span(planted.content).first(2)) {
      for (size_t digits = 3; digits < 64; ++digits) {
        const std::string cut = planted.text.substr(0, planted.text.find(digest.Hex()) + digits);
        ASSERT_FALSE(GatherText(cut).ok()) << cut;
      }
    }
  }
}

TEST(Conservation, NoDigestVanishesFromAMutatedOrCutListing) {
  std::mt19937 random(1);
  int accepted = 0;
  for (const Shape& shape : Shapes()) {
    const Planted planted = Plant(shape);
    for (int round = 0; round < 400; ++round) {
      const std::string text = Mutate(planted.text, random);
      const auto gathered = GatherText(text);
      if (!gathered.ok()) continue;
      ++accepted;
      uint64_t reported = 0;
      for (const auto& [reason, count] : gathered->passed_over) reported += count;
      ASSERT_GE(reported, CountUntaken(text, gathered->digests)) << text;
    }
  }
  EXPECT_GT(accepted, 1000);
}

}  // namespace

}  // namespace artifact_bloom
