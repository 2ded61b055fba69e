#include "tests/src/service_fixture.h"

namespace artifact_bloom {
namespace {

// The exact set in memory, as requests meet it.
class MemoryReads : public ServiceFixture {
 protected:
  MemoryReads() { options_.max_cache_bytes = 1 << 20; }

  void SetCapacity(uint64_t digests) {
    options_.max_cache_bytes = CacheBudget::BytesToHold(digests);
  }
  std::shared_ptr<const ExactSet> exact() { return coordinator().Report().snapshot->exact; }
  bool ComesIntoMemory() {
    return ConfirmedAfterSomeTime([&] {
      const auto snapshot = coordinator().Report().snapshot;
      return snapshot != nullptr && snapshot->has_set_in_memory();
    });
  }
};

TEST_F(MemoryReads, SettleEveryMaybeAndFollowRemovals) {
  db_.Write(Samples("a", 100));
  StartFiltered();
  db_.Write(Samples("a", 10, 100), Samples("a", 20));
  EXPECT_EQ(CountPresent(Samples("a", 200), {Mode::kLatest}), 90);
  EXPECT_EQ(db_.lookups, 0);
  const CatalogCounters& counters = coordinator().counters();
  EXPECT_EQ(std::tuple(+counters.negatives, +counters.maybes, +counters.false_positives,
                       +counters.cache_hits),
            std::tuple(90, 110, 20, 110));
}

TEST_F(MemoryReads, AnswersForItsHeadAloneAndANamedVersionKeepsItsCheck) {
  const Revision first = db_.Write(Pick("01"));
  StartFiltered();
  const Revision head = db_.Write(Pick("2"), Pick("0"));
  EXPECT_EQ(DigitsOf(Ask(Pick("012"), {Mode::kLatest})->exists), "12");
  EXPECT_EQ(DigitsOf(Ask(Pick("012"), {Mode::kAtVersion, first.version})->exists), "01");
  db_.RestoreTo(first.version);
  db_.Write(Pick("3"));
  EXPECT_TRUE(FailsWith(Ask(Pick("2"), {Mode::kAtLeastVersion, 2, head.commit_id}),
                        StatusCode::kFailedPrecondition));
}

TEST_F(MemoryReads, IsNotUsedOnceThePrimaryHasNotConfirmedItLately) {
  options_.poll_interval = 100ms;
  db_.Write(Pick("0"));
  StartFiltered();
  db_.polls_fail = true;
  ASSERT_TRUE(Eventually([&] { return !registry().database_status().ok(); }));
  db_.RestoreTo(0);
  clock_.skipped = 1s;
  EXPECT_EQ(CountPresent(Pick("0")), 0);
}

TEST_F(MemoryReads, ARescanKeepsTheSetInsteadOfBuildingASecond) {
  db_.Write(Samples("a", 100));
  StartFiltered();
  const auto before = exact();
  ASSERT_TRUE(IsOk(Rebuild()));
  EXPECT_EQ(exact(), before);
}

TEST_F(MemoryReads, AWarmStartWithoutADigestFileDoesNotWaitForTheSet) {
  has_snapshot_folder_ = true;
  db_.Write(Samples("a", 100));
  StartFiltered();
  services_.reset();
  archive_.SetDigestFile(nullptr);
  db_.scans_wait = true;
  Start();
  ASSERT_TRUE(
      Eventually([&] { return coordinator().Report().is_filtering && db_.scans_begun == 2; }));
  db_.Write({}, Samples("a", 10));
  EXPECT_EQ(CountPresent(Samples("a", 200), {Mode::kLatest}), 90);
  db_.scans_wait = false;
  ASSERT_TRUE(ComesIntoMemory());
  EXPECT_EQ(CountPresent(Samples("a", 200)), 90);
  EXPECT_EQ(std::tuple(+coordinator().counters().scans, +db_.lookups), std::tuple(1, 1));
}

TEST_F(MemoryReads, TooManyRemovalsDropTheSetButNotTheFilter) {
  options_.quick_changes = 10;
  options_.max_delta = 20;
  db_.Write(Samples("a", 200));
  StartFiltered();
  db_.scans_wait = true;
  db_.Write({}, Samples("a", 30));
  ASSERT_TRUE(
      ConfirmedAfterSomeTime([&] { return coordinator().Report().snapshot->head.version == 2; }));
  EXPECT_EQ(exact(), nullptr);
  EXPECT_EQ(CountPresent(Samples("a", 300)), 170);
  db_.scans_wait = false;
  EXPECT_TRUE(ComesIntoMemory());
  EXPECT_EQ(coordinator().counters().scans, 2);
}

TEST_F(MemoryReads, OneBudgetCoversAllCatalogs) {
  SetCapacity(1000);
  db_.Write(Samples("a", 900));
  StartFiltered();
  db_.Create("other");
  db_.Write(Samples("a", 300), {}, "other");
  ASSERT_TRUE(ConfirmedAfterSomeTime([&] {
    const auto other = registry().Find("other");
    return other != nullptr && other->Report().snapshot != nullptr &&
           other->Report().snapshot->has_set_in_memory();
  }));
  EXPECT_EQ(exact(), nullptr);
  EXPECT_EQ(CountPresent(Samples("a", 1000)), 900);
}

TEST_F(MemoryReads, ACatalogThatDoesNotFitIsLookedUpUntilItDoes) {
  SetCapacity(50);
  db_.Write(Samples("a", 40));
  StartFiltered();
  db_.Write(Samples("a", 460, 40));
  EXPECT_EQ(CountPresent(Samples("a", 600), {Mode::kLatest}), 500);
  EXPECT_EQ(exact(), nullptr);
  EXPECT_EQ(db_.digests_looked_up, 500);
  db_.Write({}, Samples("a", 460, 10));
  ASSERT_TRUE(ComesIntoMemory());
  EXPECT_EQ(CountPresent(Samples("a", 600)), 40);
}

TEST_F(MemoryReads, ChangesAreCompactedIntoTheImageAndAFullFilterIsRebuiltWithoutAScan) {
  options_.filter.expected_items = 0;
  db_.Write(Samples("a", 1000));
  StartFiltered();
  db_.Write(Samples("a", 900, 1000), Samples("a", 100));
  ASSERT_TRUE(ConfirmedAfterSomeTime([&] {
    const auto snapshot = coordinator().Report().snapshot;
    return snapshot->base->info().spec.expected_items == 2800 &&
           snapshot->exact->overlay_size() == 0;
  }));
  EXPECT_EQ(CountPresent(Samples("a", 2000)), 1800);
  EXPECT_EQ(std::tuple(+db_.scans_begun, +db_.lookups), std::tuple(1, 0));
}

TEST_F(MemoryReads, AScanThatEndsManyChangesLateCatchesUpBeforeItIsUsed) {
  options_.quick_changes = 10;
  db_.Write(Samples("a", 100));
  db_.scans_wait = true;
  Start();
  ASSERT_TRUE(Eventually([&] { return db_.scans_begun == 1; }));
  db_.Write(Samples("a", 50, 100), Samples("a", 30));
  db_.scans_wait = false;
  ASSERT_TRUE(ComesIntoMemory());
  EXPECT_EQ(CountPresent(Samples("a", 200)), 120);
  EXPECT_EQ(std::tuple(+db_.scans_begun, +db_.lookups), std::tuple(1, 0));
}

}  // namespace

}  // namespace artifact_bloom
