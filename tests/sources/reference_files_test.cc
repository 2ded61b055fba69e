#include "sources/collection/reference_files.h"

#include <random>
#include <set>

#include "sources/collection/reference_scan.h"
#include "tests/harness/process.h"
#include "tests/support/matchers.h"

namespace artifact_bloom {
namespace {

class ReferenceFiles : public testing::Test {
 public:
  // Calls `meanwhile` just before each file is opened, with a count from 0.
  std::string ReadWhile(const std::function<void(int)>& meanwhile) const {
    std::vector<uint8_t> seen(10);
    int opened = 0;
    const ReferenceReading reading{
        .take =
            [&](std::span<const Digest> digests, bool /*asks*/) {
              for (size_t i = 0; i < seen.size(); ++i)
                seen[i] |= std::ranges::count(digests, Sample("a", i)) > 0 ? 1 : 0;
              return true;
            },
        .note_file =
            [&](const std::string& /*address*/) {
              meanwhile(opened++);
              return OkStatus();
            }};
    const Status read =
        ReadReferenceFiles(*FileTree::Open(folder.path()).value(), reading).status();
    return read.ok() ? DigitsOf(seen) : Cat(read);
  }
  void Write(const std::string& name, std::string_view digits) const {
    WriteFile(folder / name, HexLines(Pick(digits)));
  }
  void Rename(const std::string& from, const std::string& to) const {
    std::filesystem::rename(folder / from, folder / to);
  }

  const TempDir folder;
};

TEST_F(ReferenceFiles, IncludeOneThatIsRenamedMeanwhileAndPassOverOneThatIsForgotten) {
  Write("a", "0");
  Write("b", "1");
  Write("c", "2");
  EXPECT_EQ(ReadWhile([&](int opened) {
              if (opened > 0) return;
              Rename("b", "0");
              std::filesystem::remove(folder / "c");
            }),
            "01");
}

TEST_F(ReferenceFiles, IncludeOneThatARotationMovesToANameThatWasRead) {
  Write("a", "0");
  Write("b", "1");
  EXPECT_EQ(ReadWhile([&](int opened) {
              if (opened != 1) return;
              Rename("b", "a");
              Write("b", "2");
            }),
            "012");
}

TEST_F(ReferenceFiles, EndAmongBusyUploadersButNotWhileOneKeepsMoving) {
  Write("0", "0");
  EXPECT_EQ(ReadWhile([&](int opened) { Write(Cat(opened + 1), "1"); }), "01");
  Write("moving-0", "2");
  int moves = 0;
  EXPECT_THAT(ReadWhile([&](int /*opened*/) {
                Rename(Cat("moving-", moves), Cat("moving-", moves + 1));
                ++moves;
              }),
              HasSubstr("keep changing"));
}

TEST(ReferenceScan, FindsEveryStretchOfDigitsWhereverTheTextIsCut) {
  std::mt19937_64 random(20'261'230);
  for (int round = 0; round < 200; ++round) {
    std::string text;
    for (int part = 0; part < 8; ++part) {
      text += Sample("text", random()).Hex().substr(random() % 3 == 0 ? random() % 64 : 0);
      text += std::array{"", "\n", "%3A", " x", "\"g"}[random() % 5];
    }
    std::multiset<Digest> expected;
    for (size_t at = 0; at + 64 <= text.size(); ++at) {
      if (const auto digest = DigestFromHex(text.substr(at, 64))) expected.insert(*digest);
    }
    std::string_view rest = text;
    const auto next_piece = [&] {
      const std::string piece(rest.substr(0, 1 + (random() % 100)));
      rest.remove_prefix(piece.size());
      return piece;
    };
    std::multiset<Digest> found;
    ASSERT_TRUE(IsOk(ScanForReferences(next_piece, kSha256, [&](std::span<const Digest> digests) {
      found.insert(digests.begin(), digests.end());
      return OkStatus();
    })));
    ASSERT_TRUE(found == expected) << text;
  }
}

}  // namespace

}  // namespace artifact_bloom
