#include "src/snapshot/known_set.h"

#include <numeric>
#include <random>
#include <set>

#include "src/refresh/cache_budget.h"
#include "src/refresh/known_set_writer.h"
#include "tests/support/matchers.h"

namespace artifact_bloom {
namespace {

size_t CountMembers(const KnownSet& set, std::span<const Digest> digests) {
  std::vector<uint32_t> places(digests.size());
  std::iota(places.begin(), places.end(), 0);
  set.DropMembers(digests, places);
  return digests.size() - places.size();
}

TEST(KnownSet, AgreesWithAnOrderedSetThroughGrowthAndShrinkingAndLeavesOldSetsAlone) {
  const std::vector<Digest> universe = Samples("u", 20'000);
  std::mt19937 random(1);
  KnownSet set;
  std::set<Digest> model;
  for (int step = 0; step < 60; ++step) {
    const auto pick = [&](size_t most) {
      std::vector<Digest> some(random() % most);
      for (Digest& digest : some) digest = universe[random() % universe.size()];
      return some;
    };
    const size_t bulk = step % 3 == 0 ? 5 : 6000;
    const std::vector<Digest> added = pick(step < 25 ? bulk : 5);
    const std::vector<Digest> removed = pick(step < 25 ? 5 : 2 * bulk);
    const KnownSet before = std::exchange(set, set.With(added, removed));
    ASSERT_EQ(CountMembers(before, {std::vector(model.begin(), model.end())}), model.size());
    for (const Digest& digest : removed) model.erase(digest);
    model.insert(added.begin(), added.end());
    ASSERT_EQ(set.size(), model.size());
    ASSERT_EQ(CountMembers(set, universe), model.size());
    for (const Digest& digest : removed) ASSERT_EQ(set.Contains(digest), model.contains(digest));
    ASSERT_LE(set.bytes(), KnownSet::kFixedBytes + (38 * set.size()));
  }
}

TEST(KnownSet, ComparesWholeDigestsEvenInACrowdedBucket) {
  // One hash for all: the same bucket and the same tag.
  std::vector<known::Entry> entries;
  for (const Digest& digest : Samples("a", 40)) entries.push_back({7, digest});
  known::Table table(entries.size());
  table.Fill(entries);
  for (const known::Entry& entry : entries) {
    Digest near = entry.digest;
    near.bytes.back() ^= 1;
    EXPECT_TRUE(table.Contains(7, entry.digest));
    EXPECT_FALSE(table.Contains(7, near));
  }
}

TEST(KnownSet, IsBuiltWithinFortyBytesADigest) {
  const std::vector<Digest> digests = Samples("a", 100'000);
  KnownSetBuilder builder(digests.size());
  builder.Add(digests);
  const KnownSet set = std::move(builder).Finish();
  EXPECT_EQ(CountMembers(set, digests), digests.size());
  EXPECT_EQ(CountMembers(set, Samples("b", 10'000)), 0);
  EXPECT_LE(set.bytes(), 37 * digests.size());
}

class HotDigests : public testing::Test {
 public:
  static constexpr uint64_t kCapacity = 1000;

  void LookUp(const std::vector<Digest>& digests, uint64_t version = 1) {
    writer.Admit({{{writer.writer_id(), version, digests}}}, kCapacity);
  }
  void Remove(uint64_t version, std::optional<std::vector<Digest>> digests) {
    writer.Follow({.end = {{version}, 1'000'000}, .removed = std::move(digests)}, kCapacity);
  }
  size_t Count(const std::vector<Digest>& digests) const {
    return CountMembers(*writer.set(), digests);
  }

  KnownSetWriter writer{{}, 1};
};

TEST_F(HotDigests, OneSweepOfColdOnesEvictsNextToNothing) {
  LookUp(Samples("hot", kCapacity));
  for (uint64_t first = 0; first < 50'000; first += 500) LookUp(Samples("cold", 500, first));
  EXPECT_GE(Count(Samples("hot", kCapacity)), kCapacity - 10);
  EXPECT_LE(writer.bytes(), KnownSet::kFixedBytes + (KnownSet::kBytesPerDigest * kCapacity));
}

TEST_F(HotDigests, ThoseThatAreLookedUpAgainDisplaceOthers) {
  LookUp(Samples("old", kCapacity));
  for (int round = 0; round < 6; ++round) LookUp(Samples("new", 200));
  EXPECT_GE(Count(Samples("new", 200)), 150);
  EXPECT_EQ(writer.set()->size(), kCapacity);
}

TEST_F(HotDigests, ALookupFromBeforeARemovalCannotBringItBack) {
  Remove(2, Pick("0"));
  LookUp(Pick("01"), 1);
  EXPECT_EQ(Count(Pick("0")), 0);
  EXPECT_EQ(Count(Pick("1")), 1);
  // Nor when there were too many removals to remember, or to follow.
  Remove(3, Samples("a", 5000));
  LookUp(Pick("2"), 2);
  EXPECT_EQ(writer.set()->size(), 0);
  LookUp(Pick("3"), 3);
  const uint64_t old_lineage = writer.writer_id();
  Remove(4, std::nullopt);
  writer.Admit({{{old_lineage, 4, Pick("4")}}}, kCapacity);
  EXPECT_EQ(writer.set()->size(), 0);
}

TEST(CacheBudget, ACatalogOnDiskLeavesItsPartToOthersAndMakesRoomForSmallerOnes) {
  CacheBudget budget((3 * KnownSet::kFixedBytes) + (10'000 * KnownSet::kBytesPerDigest));
  CacheBudget::Share huge(budget);
  CacheBudget::Share large(budget);
  CacheBudget::Share small(budget);
  EXPECT_EQ(huge.ClaimAllOrNothing(1'000'000), 0);
  EXPECT_EQ(large.ClaimAllOrNothing(9000), 9000);
  EXPECT_EQ(small.ClaimAllOrNothing(3000), 0);
  EXPECT_EQ(large.ClaimAllOrNothing(9000), 0);
  EXPECT_EQ(small.ClaimAllOrNothing(3000), 3000);
  EXPECT_EQ(large.ClaimAllOrNothing(9000), 0);
}

TEST(CacheBudget, SmallCatalogsFitAndLargeOnesShareTheRest) {
  constexpr uint64_t kDigests = 10'000;
  CacheBudget budget((3 * KnownSet::kFixedBytes) + (kDigests * KnownSet::kBytesPerDigest));
  CacheBudget::Share large(budget);
  EXPECT_GE(large.Claim(1'000'000), kDigests);
  {
    CacheBudget::Share small(budget);
    CacheBudget::Share other(budget);
    // Nothing is given out twice.
    EXPECT_EQ(small.Claim(1000) + other.Claim(50'000), 0);
    EXPECT_EQ(large.Claim(1'000'000), 4500);
    EXPECT_EQ(small.Claim(1000), 1000);
    EXPECT_EQ(other.Claim(50'000), 4500);
  }
  EXPECT_GE(large.Claim(1'000'000), kDigests);
}

}  // namespace

}  // namespace artifact_bloom
