#include "tests/src/service_fixture.h"

namespace artifact_bloom {
namespace {

// The known set, as requests meet it.
class KnownSetReads : public ServiceFixture {
 protected:
  KnownSetReads() { options_.max_cache_bytes = 1 << 20; }

  void SetCapacity(uint64_t digests) {
    options_.max_cache_bytes = KnownSet::kFixedBytes + (digests * KnownSet::kBytesPerDigest);
  }
  std::shared_ptr<const KnownSet> known() { return coordinator().Report().snapshot->known; }
  bool BecomesComplete() {
    return AfterSomeTime([&] {
      const auto snapshot = coordinator().Report().snapshot;
      return snapshot != nullptr && snapshot->knows_all();
    });
  }
};

TEST_F(KnownSetReads, ACompleteSetSettlesEveryMaybeAndFollowsRemovals) {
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

TEST_F(KnownSetReads, AnswersForItsHeadAloneAndANamedVersionKeepsItsCheck) {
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

TEST_F(KnownSetReads, IsNotUsedOnceThePrimaryHasNotConfirmedItLately) {
  options_.poll_interval = 100ms;
  db_.Write(Pick("0"));
  StartFiltered();
  db_.polls_fail = true;
  ASSERT_TRUE(Eventually([&] { return !registry().database_status().ok(); }));
  db_.RestoreTo(0);
  clock_.skipped = 1s;
  EXPECT_EQ(CountPresent(Pick("0")), 0);
}

TEST_F(KnownSetReads, ARescanKeepsACompleteSetInsteadOfBuildingASecond) {
  db_.Write(Samples("a", 100));
  StartFiltered();
  const auto before = known();
  ASSERT_TRUE(IsOk(Rebuild()));
  EXPECT_EQ(known(), before);
}

TEST_F(KnownSetReads, AWarmStartWithoutADigestFileDoesNotWaitForTheSet) {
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
  ASSERT_TRUE(BecomesComplete());
  EXPECT_EQ(CountPresent(Samples("a", 200)), 90);
  EXPECT_EQ(std::tuple(+coordinator().counters().scans, +db_.lookups), std::tuple(0, 1));
}

TEST_F(KnownSetReads, APartialSetLearnsFromLookupsAndItsMissIsNoAnswer) {
  SetCapacity(50);
  db_.Write(Samples("a", 500));
  StartFiltered();
  EXPECT_EQ(CountPresent(Samples("a", 30)), 30);
  ASSERT_TRUE(AfterSomeTime([&] { return known()->size() == 30; }));
  EXPECT_EQ(CountPresent(Samples("a", 600)), 500);
  EXPECT_EQ(db_.digests_looked_up, 500);
  db_.Write({}, Samples("a", 460, 10));
  ASSERT_TRUE(BecomesComplete());
  EXPECT_EQ(CountPresent(Samples("a", 600)), 40);
}

TEST_F(KnownSetReads, ALookupThatEndsAfterARemovalDoesNotEnterTheSet) {
  SetCapacity(5);
  db_.Write(Samples("a", 50));
  StartFiltered();
  db_.lookups_wait = true;
  auto late = Begin(Pick("01"));
  ASSERT_TRUE(Eventually([&] { return db_.lookups == 1; }));
  db_.Write({}, Pick("0"));
  ASSERT_TRUE(IsOk(Ask({}, {Mode::kLatest})));
  db_.lookups_wait = false;
  EXPECT_EQ(DigitsOf(late.get()->exists), "01");
  ASSERT_TRUE(AfterSomeTime([&] { return known()->size() > 0; }));
  EXPECT_EQ(DigitsOf(Ask(Pick("01"))->exists), "1");
}

TEST_F(KnownSetReads, TooManyRemovalsDropTheSetButNotTheFilter) {
  options_.quick_changes = 10;
  options_.max_delta = 20;
  db_.Write(Samples("a", 200));
  StartFiltered();
  db_.scans_wait = true;
  db_.Write({}, Samples("a", 30));
  ASSERT_TRUE(AfterSomeTime([&] { return coordinator().Report().snapshot->head.version == 2; }));
  EXPECT_EQ(known()->size(), 0);
  EXPECT_EQ(CountPresent(Samples("a", 300)), 170);
  db_.scans_wait = false;
  EXPECT_TRUE(BecomesComplete());
  EXPECT_EQ(coordinator().counters().scans, 1);
}

TEST_F(KnownSetReads, OneBudgetCoversAllCatalogs) {
  SetCapacity(1000);
  db_.Write(Samples("a", 900));
  StartFiltered();
  db_.Create("other");
  db_.Write(Samples("a", 300), {}, "other");
  ASSERT_TRUE(AfterSomeTime([&] {
    const auto other = registry().Find("other");
    return other != nullptr && other->Report().snapshot != nullptr &&
           other->Report().snapshot->knows_all();
  }));
  EXPECT_LE(coordinator().Report().known_set_bytes + coordinator("other").Report().known_set_bytes,
            options_.max_cache_bytes);
  EXPECT_EQ(CountPresent(Samples("a", 1000)), 900);
}

}  // namespace

}  // namespace artifact_bloom
