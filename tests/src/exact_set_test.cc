#include "src/exact/exact_set.h"

#include <random>
#include <set>

#include "tests/src/sorted_sets.h"

namespace artifact_bloom {
namespace {

// So small that an image of a few thousand digests has many parts.
constexpr size_t kTinyPart = 50;

std::shared_ptr<const ExactSet> SetInMemory(std::span<const Digest> digests) {
  const auto builder = MemoryImage::Builder::Create(digests.size(), kTinyPart).value();
  builder->Add(digests);
  return std::make_shared<const ExactSet>(std::move(*builder).Finish().value(), 0);
}

std::shared_ptr<const ExactSet> SetInFile(std::span<const Digest> digests) {
  return std::make_shared<const ExactSet>(
      FakeFile::Open(FileWith(Sorted({digests.begin(), digests.end()}))).value());
}

// Real hashes, the lowest and highest digests, and crowds that share from 1 to 30 leading bytes.
std::vector<Digest> MixedUniverse() {
  std::vector<Digest> universe = Samples("even", 12'000);
  for (const size_t shared : {1, 2, 7, 8, 16, 24, 30}) {
    for (const uint8_t byte : {0, 77, 255}) {
      for (Digest digest : Samples(Cat("crowd", shared), 500)) {
        std::fill_n(digest.bytes.begin(), shared, byte);
        universe.push_back(digest);
      }
    }
  }
  universe.emplace_back().bytes.fill(0);
  universe.emplace_back().bytes.fill(255);
  return Sorted(std::move(universe));
}

// A catalog that changes at random.
class RandomCatalog {
 public:
  explicit RandomCatalog(std::span<const Digest> first) : live_(first.begin(), first.end()) {}

  // Some digests are removed and added again within the one range of versions.
  Changes Change(std::span<const Digest> among, size_t count) {
    std::set<Digest> added;
    std::set<Digest> removed;
    for (size_t i = 0; i < count; ++i) {
      const Digest& digest = among[random_() % (i % 2 == 0 ? 300 : among.size())];
      if (live_.insert(digest).second) {
        added.insert(digest);
        continue;
      }
      live_.erase(digest);
      if (added.erase(digest) == 0) removed.insert(digest);
    }
    return {.end = {.revision = {++version_}, .live_count = live_.size()},
            .added = {added.rbegin(), added.rend()},
            .removed = std::vector(removed.begin(), removed.end())};
  }
  std::vector<Digest> live() const { return {live_.begin(), live_.end()}; }

 private:
  std::mt19937 random_{3};
  std::set<Digest> live_;
  uint64_t version_ = 0;
};

TEST(SortDigests, AgreesWithTheStandardSort) {
  std::vector<Digest> digests = MixedUniverse();
  digests.insert(digests.end(), 200, digests[5000]);
  std::ranges::shuffle(digests, std::mt19937(1));
  std::vector<Digest> expected = digests;
  std::ranges::sort(expected);
  SortDigests(digests);
  EXPECT_TRUE(digests == expected);
}

TEST(ExactSet, FindsExactlyItsDigestsHoweverFewOrCrowded) {
  const std::vector<Digest> universe = MixedUniverse();
  std::mt19937 random(2);
  for (const size_t count : {0, 1, 2, 3, 47, 48, 49, 99, 100, 1000, 11'000, 22'000}) {
    std::vector<Digest> members = universe;
    std::ranges::shuffle(members, random);
    members.resize(count);
    for (const auto& set : {SetInMemory(members), SetInFile(members)}) {
      EXPECT_TRUE(FoundIn(*set, universe).value() == Sorted(members)) << count;
      EXPECT_TRUE(ListOf(*set) == Sorted(members)) << count;
    }
  }
}

TEST(ExactSet, LeavesTheAnswersThatItIsNotAskedFor) {
  const std::vector<Digest> asked = Samples("a", 4);
  for (const auto& set : {SetInMemory(Samples("a", 2)), SetInFile(Samples("a", 2))}) {
    std::vector<uint8_t> found = {7, 7, 7, 7};
    ASSERT_TRUE(IsOk(set->Find(asked, {{1, 3}}, found)));
    EXPECT_THAT(found, testing::ElementsAre(7, 1, 7, 0));
  }
}

TEST(ExactSet, FollowsRandomChangesThroughMergesIntoNewFiles) {
  const std::vector<Digest> universe = MixedUniverse();
  RandomCatalog catalog({universe.begin() + 100, universe.end() - 100});
  auto set = SetInFile(catalog.live());
  for (int step = 1; step <= 24; ++step) {
    set = set->With(catalog.Change(universe, step % 3 == 0 ? 2000 : 30));
    ASSERT_NE(set, nullptr);
    ASSERT_TRUE(FoundIn(*set, universe).value() == catalog.live());
    ASSERT_TRUE(ListOf(*set) == catalog.live());
    if (step % 8 == 0) set = SetInFile(ListOf(*set));
  }
}

TEST(ExactSet, KeepsTheChangesThatArriveDuringACompactionAndLeavesOlderSetsAlone) {
  const std::vector<Digest> universe = MixedUniverse();
  RandomCatalog catalog({});
  auto set = SetInMemory({});
  for (int step = 1; step <= 60; ++step) {
    const auto before = set;
    const std::vector<Digest> live_before = catalog.live();
    const auto compacted = set->Compacted().value();
    for (int write = 0; write < step % 4; ++write)
      set = set->With(catalog.Change(universe, step % 7 == 0 ? 3000 : 40));
    set = compacted->CaughtUpWith(*set);
    ASSERT_TRUE(FoundIn(*set, universe).value() == catalog.live());
    ASSERT_TRUE(ListOf(*set) == catalog.live());
    ASSERT_TRUE(FoundIn(*before, universe).value() == live_before);
  }
}

TEST(ExactSet, GivesBackTheMemoryOfRemovedDigestsAndTakesAtMostFortyBytesForEachOther) {
  const std::vector<Digest> all = Samples("a", 200'000);
  auto set = SetInMemory(all);
  EXPECT_LE(set->memory_bytes(), 34 * all.size());
  const std::vector<Digest> kept = Samples("a", 5000);
  set = set->With({.end = {.revision = {1}, .live_count = kept.size()},
                   .removed = std::vector(all.begin() + 5000, all.end())});
  for (int part = 0; part < 32; ++part) set = set->Compacted().value();
  EXPECT_EQ(set->overlay_size(), 0);
  EXPECT_LE(set->memory_bytes(), 40 * kept.size());
  EXPECT_TRUE(ListOf(*set) == Sorted(kept));
}

TEST(ExactSet, IsLostWithChangesThatLackTheRemovalsOrDoNotAddUp) {
  const auto set = SetInMemory(Samples("a", 10));
  EXPECT_EQ(set->With({.end = {.live_count = 10}}), nullptr);
  EXPECT_EQ(set->With({.end = {.live_count = 9}, .removed = std::vector<Digest>()}), nullptr);
}

TEST(MemoryImage, IsNotBuiltFromRepeatedOrMiscountedDigests) {
  const auto build = [](uint64_t count, const std::vector<Digest>& digests) {
    const auto builder = MemoryImage::Builder::Create(count).value();
    builder->Add(digests);
    return std::move(*builder).Finish();
  };
  EXPECT_TRUE(FailsWith(build(2, {Sample("a"), Sample("a")}), StatusCode::kDataLoss, "twice"));
  EXPECT_TRUE(FailsWith(build(3, Samples("a", 2)), StatusCode::kDataLoss));
  EXPECT_TRUE(FailsWith(build(3, Samples("a", 1000)), StatusCode::kDataLoss));
}

}  // namespace
}  // namespace artifact_bloom
