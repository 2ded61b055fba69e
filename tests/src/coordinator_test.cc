#include "src/refresh/rebuild_policy.h"
#include "tests/src/service_fixture.h"

namespace artifact_bloom {
namespace {

using Coordination = ServiceFixture;

TEST_F(Coordination, AScanWithTheWrongCountNeverServesAndIsRetried) {
  db_.Write(Samples("member", 100));
  db_.scans_lose_a_row = true;
  Start();
  ASSERT_TRUE(AfterSomeTime([&] { return coordinator().counters().load_failures >= 2; }));
  EXPECT_EQ(coordinator().Report().snapshot, nullptr);
  EXPECT_TRUE(FailsWith(Ask(Samples("member", 100)), StatusCode::kUnavailable, "damaged"));
  db_.scans_lose_a_row = false;
  EXPECT_TRUE(AfterSomeTime([&] { return coordinator().Report().is_filtering; }));
  EXPECT_EQ(CountPresent(Samples("member", 100)), 100);
}

TEST_F(Coordination, AFailedRebuildKeepsTheOldSnapshot) {
  db_.Write(Samples("member", 100));
  StartFiltered();
  const auto base = coordinator().Report().snapshot->base;
  db_.scans_fail = true;
  EXPECT_TRUE(FailsWith(Rebuild(), StatusCode::kUnavailable));
  EXPECT_EQ(coordinator().Report().snapshot->base, base);
}

TEST_F(Coordination, FollowsDuringARescanAndNeverGoesBack) {
  StartFiltered();
  db_.scans_wait = true;
  coordinator().Rebuild([](const Status&) {});
  ASSERT_TRUE(Eventually([&] { return db_.scans_begun == 2; }));
  db_.Write(Samples("during", 5));
  EXPECT_EQ(CountPresent(Samples("during", 5), {Mode::kLatest}), 5);
  db_.scans_wait = false;
  EXPECT_TRUE(Eventually([&] {
    EXPECT_EQ(CountPresent(Samples("during", 5)), 5);
    return coordinator().counters().scans == 2;
  }));
  EXPECT_EQ(coordinator().counters().unfiltered, 0);
}

// Invariant 3 of docs/architecture.md.
TEST_F(Coordination, CompactsAGrownDeltaAndStillCoversOldVersions) {
  options_.compaction_threshold = 100;
  StartFiltered();
  db_.Write(Samples("brief", 101));
  db_.Write({}, Samples("brief", 101));
  EXPECT_EQ(CountPresent(Samples("brief", 101), {Mode::kLatest}), 0);
  EXPECT_TRUE(Eventually([&] { return coordinator().Report().snapshot->delta.size() == 0; }));
  EXPECT_EQ(CountPresent(Samples("brief", 101), {Mode::kAtVersion, 1}), 101);
  EXPECT_EQ(coordinator().counters().unfiltered, 0);
}

TEST_F(Coordination, RescansBeforeCapacityAndAfterManyRemovals) {
  options_.filter.expected_items = 0;
  StartFiltered();
  db_.Write(Samples("member", 950));
  ASSERT_TRUE(AfterSomeTime([&] { return coordinator().counters().scans == 2; }));
  EXPECT_EQ(coordinator().Report().snapshot->base->info().spec.expected_items, 1950);
  db_.Write({}, Samples("member", 400));
  ASSERT_TRUE(AfterSomeTime([&] { return coordinator().counters().scans == 3; }));
  EXPECT_EQ(coordinator().Report().snapshot->inserted_items(), 550);
}

TEST_F(Coordination, TooManyChangesAreScannedNotFollowed) {
  options_.max_delta = 100;
  StartFiltered();
  db_.Write(Samples("bulk", 101));
  EXPECT_EQ(CountPresent(Samples("bulk", 200), {Mode::kLatest}), 101);
  EXPECT_TRUE(AfterSomeTime([&] { return coordinator().counters().scans == 2; }));
}

TEST_F(Coordination, ACatalogTooLargeIsUnfilteredUntilItShrinks) {
  options_.filter = {};
  options_.max_filter_bytes = 4000;
  db_.Write(Samples("member", 3000));
  Start();
  ASSERT_TRUE(Eventually([&] { return coordinator().Report().is_too_large; }));
  EXPECT_THAT(coordinator().Report().problem.ToString(), HasSubstr("filter too large"));
  EXPECT_EQ(CountPresent(Samples("member", 3010)), 3000);
  db_.Write({}, Samples("member", 2900));
  services().poller().RequestAll();
  EXPECT_TRUE(Eventually([&] { return coordinator().Report().is_filtering; }));
}

TEST_F(Coordination, ARebuildThatWouldBeTooLargeKeepsTheWorkingFilter) {
  options_.filter = {};
  options_.max_filter_bytes = 3000;
  db_.Write(Samples("member", 100));
  StartFiltered();
  db_.Write(Samples("member", 800));
  EXPECT_TRUE(FailsWith(Rebuild(), StatusCode::kResourceExhausted, "filter too large"));
  EXPECT_EQ(CountPresent(Samples("member", 900), {Mode::kLatest}), 800);
  EXPECT_EQ(coordinator().counters().unfiltered, 0);
}

TEST_F(Coordination, APassingErrorInTheCatchUpKeepsAFinishedScan) {
  db_.follows_fail = db_.scans_wait = true;
  Start();
  ASSERT_TRUE(Eventually([&] { return db_.scans_begun == 1; }));
  db_.Write(Samples("during", 5));
  db_.scans_wait = false;
  ASSERT_TRUE(AfterSomeTime([&] { return db_.follows >= 3; }));
  db_.follows_fail = false;
  EXPECT_TRUE(AfterSomeTime([&] { return coordinator().Report().is_filtering; }));
  EXPECT_EQ(db_.scans_begun, 1);
}

TEST_F(Coordination, ABurstIsFollowedByAJobWithoutAScan) {
  options_.quick_changes = 10;
  StartFiltered();
  db_.Write(Samples("bulk", 50));
  EXPECT_EQ(CountPresent(Samples("bulk", 60), {Mode::kLatest}), 50);
  EXPECT_EQ(coordinator().counters().unfiltered, 60);
  EXPECT_TRUE(Eventually([&] { return CountPresent(Samples("bulk", 60)) == 50; }));
  EXPECT_EQ(db_.scans_begun, 1);
}

TEST_F(Coordination, OneSlowScanDoesNotDelayAnothersStart) {
  db_.Create("other");
  db_.scans_wait = true;
  Start();
  EXPECT_TRUE(Eventually([&] { return db_.scans_begun == 2; }, 10s));
}

TEST_F(Coordination, IdleCatalogsStayConfirmedWithoutBeingReadAndNoChangeIsMissed) {
  options_.max_staleness = 2s;
  for (int i = 0; i < 50; ++i) db_.Create(Cat("idle", i));
  StartFiltered();
  ASSERT_TRUE(Eventually([&] { return coordinator("idle7").Report().is_filtering; }));
  const auto poll_all = [&] {
    const Duration age = coordinator("idle7").Report().confirmation_age;
    services().poller().RequestAll();
    return Eventually([&] { return coordinator("idle7").Report().confirmation_age < age; });
  };
  ASSERT_TRUE(Eventually([&] {
    const uint64_t before = db_.heads_read;
    clock_.skipped = clock_.skipped.load() + 3s;
    return poll_all() && db_.heads_read == before;
  }));
  EXPECT_TRUE(coordinator("idle7").Report().is_filtering);

  const auto is_noticed = [&](const std::function<bool()>& condition) {
    return Eventually([&] { return services().poller().RequestAll(), condition(); }, 5s);
  };
  db_.Write(Pick("0"));
  EXPECT_TRUE(is_noticed([&] { return CountPresent(Pick("0")) == 1; }));
  db_.RestoreTo(0);
  EXPECT_TRUE(is_noticed([&] { return coordinator().counters().lost_histories == 1; }));
  db_.Attach("idle1");
  EXPECT_TRUE(is_noticed([&] {
    return services().catalogs().ReportAll(Caller()).catalogs.at(2).attachment.has_value();
  }));
  ASSERT_TRUE(IsOk(db_.Drop("idle2", /*force=*/true, 1s, {}, "a test")));
  db_.Create("new");
  EXPECT_TRUE(is_noticed(
      [&] { return registry().Find("new") != nullptr && registry().Find("idle2") == nullptr; }));
}

TEST(RescanTiming, IsSpreadOverAWindowThatGrowsWithTheCatalog) {
  const Duration window = RescanWindow(10'000'000);
  EXPECT_EQ(window, 30s);
  std::set<int64_t> seconds;
  for (int server = 0; server < 100; ++server) seconds.insert(Jitter(window) / 1s);
  EXPECT_GT(seconds.size(), 10);
  EXPECT_LE(*seconds.rbegin(), 30);
}

TEST(RescanTiming, BackoffDoublesUpToItsLimit) {
  Backoff backoff(1s, 4s);
  for (const Duration ceiling : {1s, 2s, 4s, 4s}) {
    EXPECT_THAT(backoff.Next(), testing::AllOf(testing::Ge(ceiling / 2), testing::Le(ceiling)));
  }
}

}  // namespace

}  // namespace artifact_bloom
