#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "src/digest/subjects.h"
#include "tests/support/matchers.h"

namespace artifact_bloom {
namespace {

TEST(Digests, AreEqualOnlyIfEveryBitIs) {
  const Digest digest = Sha256::Of("alpha");
  EXPECT_TRUE(digest == Sha256::Of("alpha"));
  for (size_t bit = 0; bit < 8 * Digest::kSize; ++bit) {
    Digest other = digest;
    other.bytes[bit / 8] ^= 1 << (bit % 8);
    EXPECT_FALSE(digest == other) << bit;
  }
}

TEST(DigestText, TakesEitherCaseWithOrWithoutPrefix) {
  const Digest digest = Sha256::Of("alpha");
  EXPECT_EQ(digest.Hex(), "8ed3f6ad685b959ead7022518e1af76cd816f8e8ec7ccdda1ed4018e8f2223f8");
  for (const std::string& text :
       {digest.Hex(), digest.Text(), absl::AsciiStrToUpper(digest.Text())}) {
    EXPECT_EQ(ParseDigestText(text).value(), digest);
  }
}

TEST(DigestText, NamesWhatIsWrong) {
  const std::string hex = Sample("a").Hex();
  for (const auto& [text, cause] :
       std::vector<std::pair<std::string, std::string>>{{"", "empty"},
                                                        {hex.substr(1), "63 hex digits"},
                                                        {hex.substr(24), "SHA-1"},
                                                        {Cat("sha512:", hex, hex), "SHA-512"},
                                                        {"blake3:" + hex, "blake3"},
                                                        {"g" + hex.substr(1), "not a hex digit"},
                                                        {hex + "\n", "not a hex digit"}}) {
    EXPECT_TRUE(FailsWith(ParseDigestText(text), StatusCode::kInvalidArgument, cause)) << text;
  }
}

TEST(DigestText, RefusesEveryByteThatIsNotHex) {
  for (int byte = 0; byte < 256; ++byte) {
    std::string hex(64, '0');
    hex[byte % 64] = static_cast<char>(byte);
    EXPECT_EQ(ParseDigestText(hex).ok(), absl::ascii_isxdigit(byte)) << byte;
  }
}

TEST(Keys, MatchTheVectors) {
  const auto vectors = nlohmann::json::parse(ReadFile(DataPath("vectors/keys.json")))["keys"];
  ASSERT_GT(vectors.size(), 5);
  for (const auto& vector : vectors) {
    const Key key = vector["parts"];
    EXPECT_EQ(DigestOfKey(key, KeyNormalization::kNone)->Hex(),
              vector["digest"].get<std::string>());
    EXPECT_EQ(DigestOfKey(key, KeyNormalization::kNfc)->Hex(),
              vector["digest_nfc"].get<std::string>());
  }
}

TEST(Keys, RefuseInvalidUtf8AndNoParts) {
  for (const auto normalization : {KeyNormalization::kNone, KeyNormalization::kNfc}) {
    for (const char* part : {"\xff", "a\xc3", "\xed\xa0\x80", "\xc0\x80"}) {
      EXPECT_TRUE(FailsWith(DigestOfKey({"ok", part}, normalization), StatusCode::kInvalidArgument,
                            "UTF-8"));
    }
    EXPECT_FALSE(DigestOfKey({}, normalization).ok());
    EXPECT_NE(DigestOfKey({std::string("a\0b", 3)}, normalization).value(),
              DigestOfKey({"a"}, normalization).value());
  }
}

Status Resolved(StatusOr<Subjects> subjects, Algorithm algorithm = kSha256) {
  return subjects.value().Resolve(algorithm, KeyNormalization::kNone);
}

TEST(Subjects, NameTheIndexOfABadItem) {
  const std::string good = Sample("a").Hex();
  EXPECT_TRUE(FailsWith(Resolved(Subjects::FromTexts({good, good, "abc"})),
                        StatusCode::kInvalidArgument, "index 2"));
  EXPECT_TRUE(FailsWith(Resolved(Subjects::FromPacked(std::string(33, 'x'))),
                        StatusCode::kInvalidArgument, "index 1"));
}

TEST(Subjects, HoldTheBatchLimitAtTheLengthOfTheCatalogsDigests) {
  const Algorithm md5(Algorithm::Id::kMd5);
  EXPECT_TRUE(IsOk(Resolved(Subjects::FromPacked(std::string(16 * kMaxBatchSize, 'x')), md5)));
  EXPECT_TRUE(
      FailsWith(Resolved(Subjects::FromPacked(std::string(16 * (kMaxBatchSize + 1), 'x')), md5),
                StatusCode::kInvalidArgument, "limit"));
}

TEST(Algorithms, EachReadsItsOwnDigestsAndNamesBothForAnothers) {
  for (const Algorithm own : Algorithm::All()) {
    const Digest digest = own.FromBytes(AsText(Sample("a").bytes));
    EXPECT_EQ(Algorithm::Named(own.name()).value(), own);
    EXPECT_EQ(own.Hex(digest), Sample("a").Hex().substr(0, own.digits()));
    EXPECT_THAT(own.Unpack(own.Pack({{digest, own.OfEmptyBlob()}})),
                ElementsAre(digest, own.OfEmptyBlob()));
    for (const Algorithm other : Algorithm::All()) {
      const StatusOr<Digest> labelled = own.Parse(other.Text(digest));
      EXPECT_EQ(labelled.ok(), other == own);
      EXPECT_EQ(own.Parse(other.Hex(digest)).ok(), other.size() == own.size());
      if (other == own) continue;
      EXPECT_THAT(Cat(labelled.status()),
                  testing::AllOf(HasSubstr(other.name()), HasSubstr(own.name())));
    }
  }
}

}  // namespace

}  // namespace artifact_bloom
