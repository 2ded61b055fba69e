#include "tests/src/sorted_sets.h"

namespace artifact_bloom {
namespace {

TEST(DigestFile, FindsExactlyItsDigestsWithOneBlockReadForEach) {
  for (const uint64_t count : {0, 1, 6, 7, 8, 14, 20'000}) {
    const std::vector<Digest> members = Sorted(Samples("a", count));
    const auto bytes = FileWith(members);
    const auto file = FakeFile::Open(bytes).value();
    const std::vector<Digest> asked = Sorted(Samples("a", count + 500));
    bytes->reads = 0;
    EXPECT_TRUE(FoundIn(*file, asked).value() == members) << count;
    EXPECT_LE(bytes->reads, asked.size());
    EXPECT_TRUE(ListOf(*file) == members) << count;
    EXPECT_LE(file->memory_bytes(), 64 + (count * 13 / 10));
  }
}

TEST(DigestFile, FindsDigestsThatDifferOnlyInTheirLastBytes) {
  std::vector<Digest> asked;
  std::vector<Digest> members;
  for (const uint8_t lead : {0, 7, 255}) {
    for (int i = 0; i < 1000; ++i) {
      Digest& digest = asked.emplace_back();
      digest.bytes.fill(lead);
      digest.bytes[30] = i >> 8;
      digest.bytes[31] = i & 255;
      if (i % 3 == 1) members.push_back(digest);
    }
  }
  EXPECT_TRUE(FoundIn(*FakeFile::Open(FileWith(members)).value(), asked).value() == members);
}

TEST(DigestFile, AsksThePageCacheAboutEveryBlockThatASearchReads) {
  class Bytes final : public FileBytes {
   public:
    explicit Bytes(std::string content) : content_(std::move(content)) {}
    uint64_t size() const override { return content_.size(); }
    bool IsCached(uint64_t offset, size_t length) const override {
      asked = {offset, offset + length};
      return true;
    }
    void Copy(uint64_t offset, std::span<uint8_t> target) const override {
      reads_elsewhere += offset < asked.first || offset + target.size() > asked.second ? 1 : 0;
      content_.copy(reinterpret_cast<char*>(target.data()), target.size(), offset);
    }

    mutable std::pair<uint64_t, uint64_t> asked;
    mutable size_t reads_elsewhere = 0;

   private:
    const std::string content_;
  };
  // From one to sixty digests share their first eight bytes, and every other one is a member.
  std::vector<Digest> asked;
  std::vector<Digest> members;
  for (int shared = 0; shared < 60; ++shared) {
    for (int last = 0; last <= shared; ++last) {
      Digest& digest = asked.emplace_back(Digest{});
      digest.bytes[0] = 4 * shared;
      digest.bytes[31] = last;
      if (asked.size() % 2 == 0) members.push_back(digest);
    }
  }
  auto owned =
      std::make_unique<Bytes>(EncodeDigests({.digest_count = members.size()}, members).value());
  const Bytes& bytes = *owned;
  const auto file = DigestFile::Open(std::move(owned)).value();
  bytes.reads_elsewhere = 0;
  for (size_t i = 0; i < asked.size(); ++i) {
    bytes.asked = {};
    ASSERT_TRUE(file->IsCached(asked[i]));
    EXPECT_EQ(FoundIn(*file, {&asked[i], 1}).value().size(), i % 2) << i;
    ASSERT_EQ(bytes.reads_elsewhere, 0) << i;
  }
}

TEST(DigestFile, GivesAnErrorForEveryFlippedByteAndEveryCutBeforeAndDuringUse) {
  const std::vector<Digest> members = Sorted(Samples("a", 20));
  const std::string good = EncodeDigests({.digest_count = 20}, members).value();
  const size_t end_of_blocks = 4 * 256;
  for (size_t place = 0; place < good.size(); ++place) {
    for (const bool cuts : {false, true}) {
      const auto bytes = std::make_shared<FakeFile>(good);
      const auto in_use = FakeFile::Open(bytes).value();
      bytes->Change([&](std::string& content) {
        cuts ? content.resize(place) : void(content[place] ^= 0x10);
      });
      const auto reopened = FakeFile::Open(bytes);
      EXPECT_TRUE(FailsWith(reopened.ok() ? FoundIn(**reopened, members) : reopened.status(),
                            StatusCode::kDataLoss))
          << place;
      // The header and the index of an open file are in memory.
      const auto found = FoundIn(*in_use, members);
      EXPECT_TRUE(found.ok() ? *found == members : in_use->is_damaged()) << place;
      EXPECT_TRUE(cuts || found.ok() == (place < 256 || place >= end_of_blocks)) << place;
    }
  }
}

TEST(DigestFile, RefusesSoundBlocksOfAnotherFileOrAnotherPlace) {
  const std::vector<Digest> members = Sorted(Samples("a", 14));
  const std::string other = EncodeDigests({.digest_count = 14}, members).value();
  for (const bool swaps : {false, true}) {
    const auto bytes = FileWith(members);
    const auto file = FakeFile::Open(bytes).value();
    bytes->Change([&](std::string& content) {
      content.replace(256, 256, swaps ? content.substr(512, 256) : other.substr(256, 256));
    });
    EXPECT_TRUE(FailsWith(FoundIn(*file, members), StatusCode::kDataLoss));
  }
}

TEST(DigestFile, IsNotWrittenFromDigestsOutOfOrderOrMiscounted) {
  const std::vector<Digest> sorted = Sorted(Samples("a", 2));
  EXPECT_FALSE(EncodeDigests({.digest_count = 2}, {{sorted[1], sorted[0]}}).ok());
  EXPECT_FALSE(EncodeDigests({.digest_count = 2}, {{sorted[0], sorted[0]}}).ok());
  EXPECT_FALSE(EncodeDigests({.digest_count = 3}, sorted).ok());
}

// A change that breaks this needs a new format version.
TEST(DigestFile, MatchesItsGoldenFile) {
  const std::string golden = ReadFile(DataPath("golden/digests.abd"));
  const std::vector<Digest> members = Sorted(Samples("golden", 1000));
  const auto id_of = [](uint8_t byte) {
    RandomId id;
    id.fill(byte);
    return id;
  };
  const DigestFileLabel label{id_of(2), {42, id_of(3)}, 1000};
  EXPECT_TRUE(EncodeDigests(label, members, id_of(1)).value() == golden);
  const auto file = FakeFile::Open(std::make_shared<FakeFile>(golden)).value();
  EXPECT_EQ(file->label().revision, label.revision);
  EXPECT_TRUE(FoundIn(*file, Sorted(Samples("golden", 2000))).value() == members);
}

}  // namespace
}  // namespace artifact_bloom
