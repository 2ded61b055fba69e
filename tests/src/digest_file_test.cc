#include <random>

#include "src/snapshot/disk_set.h"
#include "tests/support/fake_archive.h"
#include "tests/support/matchers.h"

namespace artifact_bloom {
namespace {

std::vector<Digest> Sorted(std::vector<Digest> digests) {
  SortUnique(digests);
  return digests;
}

std::shared_ptr<FakeFile> FileWith(std::span<const Digest> sorted) {
  return std::make_shared<FakeFile>(EncodeDigests({.digest_count = sorted.size()}, sorted).value());
}

template <typename Set>
StatusOr<std::vector<Digest>> FoundIn(const Set& set, std::span<const Digest> asked) {
  std::vector<uint8_t> found(asked.size());
  AB_RETURN_IF_ERROR(set.Find(asked, found));
  std::vector<Digest> members;
  for (size_t i = 0; i < asked.size(); ++i) {
    if (found[i] == 1) members.push_back(asked[i]);
  }
  return members;
}

template <typename Set>
std::vector<Digest> ListOf(const Set& set) {
  std::vector<Digest> all;
  EXPECT_TRUE(IsOk(set.ForEach([&](std::span<const Digest> batch) {
    all.insert(all.end(), batch.begin(), batch.end());
    return OkStatus();
  })));
  return all;
}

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

TEST(DiskSet, AgreesWithAnOrderedSetThroughRandomChangesAndMerges) {
  const std::vector<Digest> universe = Sorted(Samples("u", 30'000));
  std::mt19937 random(3);
  std::set<Digest> model(universe.begin() + 100, universe.end() - 100);
  const auto merged = [](const std::vector<Digest>& all) {
    return std::make_shared<const DiskSet>(FakeFile::Open(FileWith(all)).value());
  };
  auto set = merged({model.begin(), model.end()});
  for (int step = 1; step <= 24; ++step) {
    // Some digests are removed and added again in one range of versions.
    std::set<Digest> added;
    std::set<Digest> removed;
    for (int i = 0; i < 2000; ++i) {
      const Digest& digest = universe[random() % (i % 2 == 0 ? 300 : universe.size())];
      if (model.insert(digest).second) {
        added.insert(digest);
        continue;
      }
      model.erase(digest);
      if (added.erase(digest) == 0) removed.insert(digest);
    }
    set = set->With({.end = {.live_count = model.size()},
                     .added = {added.begin(), added.end()},
                     .removed = std::vector(removed.begin(), removed.end())});
    ASSERT_NE(set, nullptr);
    const std::vector<Digest> expected(model.begin(), model.end());
    ASSERT_TRUE(FoundIn(*set, universe).value() == expected);
    ASSERT_TRUE(ListOf(*set) == expected);
    if (step % 8 == 0) set = merged(ListOf(*set));
  }
  EXPECT_EQ(set->With({.end = {.live_count = model.size()}}), nullptr);
  EXPECT_EQ(set->With({.end = {.live_count = 1}, .removed = std::vector<Digest>()}), nullptr);
}

}  // namespace
}  // namespace artifact_bloom
