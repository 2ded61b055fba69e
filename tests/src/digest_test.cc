#include <nlohmann/json.hpp>

#include "absl/strings/ascii.h"
#include "src/digest/subjects.h"
#include "tests/support/matchers.h"

namespace artifact_bloom {
namespace {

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

TEST(Subjects, NameTheIndexOfABadItem) {
  const std::string good = Sample("a").Hex();
  EXPECT_TRUE(FailsWith(Subjects::FromTexts({{good, good, "abc"}}), StatusCode::kInvalidArgument,
                        "index 2"));
  EXPECT_TRUE(FailsWith(Subjects::FromPacked(std::string(33, 'x')), StatusCode::kInvalidArgument,
                        "index 1"));
}

}  // namespace

}  // namespace artifact_bloom
