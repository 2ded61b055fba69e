#include <random>

#include "tests/src/service_fixture.h"

namespace artifact_bloom {
namespace {

using Service = ServiceFixture;

TEST_F(Service, ANegativeCausesNoLookup) {
  db_.Write(Samples("member", 100));
  StartFiltered();
  EXPECT_EQ(CountPresent(Samples("other", 1000)), 0);
  EXPECT_EQ(db_.lookups, 0);
  EXPECT_THAT(Ask({{Sample("other"), Sample("member"), Sample("member")}})->exists,
              ElementsAre(0, 1, 1));
  EXPECT_EQ(db_.digests_looked_up, 2);
  EXPECT_EQ(coordinator().counters().negatives, 1001);
  EXPECT_EQ(coordinator().counters().maybes, 2);
}

TEST_F(Service, AnAllOnesFilterStillGivesExactAnswers) {
  const Revision head = db_.Write(Samples("member", 10));
  BitArray bits = BitArray::Allocate(64).value();
  std::ranges::fill(bits.bytes(), 0xff);
  const auto all_ones =
      std::make_shared<const Filter>(FilterInfo{options_.filter, {512, 8}, 1, 10}, std::move(bits));
  has_snapshot_folder_ = true;
  ASSERT_TRUE(IsOk(archive_.SaveFilter("default", {all_ones, head})));
  StartFiltered();
  EXPECT_EQ(CountPresent(Samples("member", 50)), 10);
  EXPECT_EQ(coordinator().counters().false_positives, 40);
}

TEST_F(Service, AFailedLookupIsAnErrorAndCountsNoAnswer) {
  db_.Write(Samples("member", 1));
  StartFiltered();
  db_.lookups_fail = true;
  EXPECT_TRUE(FailsWith(Ask({{Sample("other"), Sample("member")}}), StatusCode::kUnavailable));
  const CatalogCounters& counters = coordinator().counters();
  EXPECT_EQ(counters.negatives + counters.maybes + counters.false_positives, 0);
}

TEST_F(Service, ARequestFinishesOnTheSnapshotThatItBeganOn) {
  const Revision first = db_.Write({{Sample("old")}});
  StartFiltered();
  db_.lookups_wait = true;
  auto pending = Begin({{Sample("old"), Sample("new")}});
  db_.Write({{Sample("new")}}, {{Sample("old")}});
  EXPECT_EQ(Ask({}, {Mode::kLatest})->revision.version, 2);
  db_.lookups_wait = false;
  const Answers answers = pending.get().value();
  EXPECT_EQ(answers.revision, first);
  EXPECT_THAT(answers.exists, ElementsAre(1, 0));
}

TEST_F(Service, AnswersUnfilteredWhileTheFirstFilterLoads) {
  db_.Write(Samples("member", 10));
  db_.scans_wait = true;
  Start();
  EXPECT_EQ(CountPresent(Samples("member", 30)), 10);
  EXPECT_EQ(coordinator().counters().unfiltered, 30);
  EXPECT_EQ(coordinator().counters().false_positives, 0);
}

TEST_F(Service, LatestAndAtLeastCatchUpAndKeepTheFilter) {
  StartFiltered();
  db_.Write(Samples("a", 1));
  EXPECT_EQ(CountPresent(Samples("a", 100)), 0);
  EXPECT_EQ(CountPresent(Samples("a", 100), {Mode::kLatest}), 1);
  db_.Write(Samples("a", 2));
  EXPECT_EQ(CountPresent(Samples("a", 100), {Mode::kAtLeastVersion, 2}), 2);
  EXPECT_EQ(db_.digests_looked_up, 3);
  EXPECT_TRUE(FailsWith(Ask({}, {Mode::kAtLeastVersion, 3}), StatusCode::kFailedPrecondition));
}

TEST_F(Service, ANamedCommitIsConfirmedEvenForNegatives) {
  const Revision lost = db_.Write(Samples("a", 1));
  StartFiltered();
  db_.RestoreTo(0);
  db_.Write(Samples("b", 1));
  for (const Mode mode : {Mode::kAtLeastVersion, Mode::kAtVersion}) {
    EXPECT_TRUE(FailsWith(Ask(Samples("c", 1), {mode, 1, lost.commit_id}),
                          StatusCode::kFailedPrecondition));
  }
  EXPECT_TRUE(FailsWith(Ask({}, {Mode::kLatest, 0, lost.commit_id}), StatusCode::kInvalidArgument));
}

TEST_F(Service, ALostAnchorInvalidatesTheNegativesOfTheSameBatch) {
  db_.Write({{Sample("lost")}});
  StartFiltered();
  db_.RestoreTo(0);
  const Revision head = db_.Write({{Sample("new")}});
  const Answers answers = Ask({{Sample("lost"), Sample("new")}}).value();
  EXPECT_EQ(answers.revision, head);
  EXPECT_THAT(answers.exists, ElementsAre(0, 1));
}

TEST_F(Service, NegativesEndAtMaxStaleness) {
  StartFiltered();
  db_.polls_fail = db_.lookups_fail = true;
  EXPECT_TRUE(IsOk(Ask(Samples("other", 1))));
  EXPECT_TRUE(FailsWith(Ask(Samples("other", 1), {Mode::kLatest}), StatusCode::kUnavailable));
  clock_.skipped = 61s;
  EXPECT_TRUE(FailsWith(Ask(Samples("other", 1)), StatusCode::kUnavailable));
  EXPECT_TRUE(Eventually([&] { return !registry().CanAnswer(); }));
}

TEST_F(Service, MergesWaitingLookupsAndBoundsThem) {
  db_.Write(Samples("member", 5));
  service_options_ = {.lookup_workers = 1, .max_queued_digests = uint64_t{64} * 6};
  StartFiltered();
  db_.lookups_wait = true;
  std::vector<std::future<StatusOr<Answers>>> pending;
  pending.push_back(Begin(Samples("member", 1)));
  ASSERT_TRUE(Eventually([&] { return db_.lookups == 1; }));
  for (int i = 0; i < 5; ++i) pending.push_back(Begin({{Sample("other"), Sample("member", i)}}));
  EXPECT_TRUE(FailsWith(Ask(Samples("member", 1)), StatusCode::kResourceExhausted));
  EXPECT_TRUE(IsOk(Ask(Samples("other", 1))));
  db_.lookups_wait = false;
  for (auto& answers : std::span(pending).subspan(1))
    EXPECT_THAT(answers.get()->exists, ElementsAre(0, 1));
  EXPECT_EQ(db_.lookups, 2);
  EXPECT_EQ(services().existence().queued_digests(), 0);
}

TEST_F(Service, AStuckLookupDoesNotHoldBackThoseThatGather) {
  db_.Write(Samples("member", 4));
  StartFiltered();
  db_.lookups_wait = true;
  std::vector<std::future<StatusOr<Answers>>> pending;
  for (size_t i = 0; i < 4; ++i) {
    pending.push_back(Begin(Samples("member", 1, i)));
    EXPECT_TRUE(Eventually([&] { return db_.lookups == i + 1; }));
  }
  db_.lookups_wait = false;
  for (auto& answers : pending) EXPECT_THAT(answers.get()->exists, ElementsAre(1));
}

TEST_F(Service, DeadlinesAndCancellationReachQueuedAndRunningLookups) {
  db_.Write(Samples("member", 1));
  service_options_.lookup_workers = 1;
  StartFiltered();
  db_.lookups_wait = true;
  const std::stop_source stop;
  auto running = Begin(Samples("member", 1), {}, {.stop = stop.get_token()});
  ASSERT_TRUE(Eventually([&] { return db_.lookups == 1; }));
  auto queued = Begin(Samples("member", 1), {}, {.deadline = clock_.Now() + 10s});
  clock_.skipped = 11s;
  stop.request_stop();
  EXPECT_TRUE(FailsWith(running.get(), StatusCode::kCancelled));
  EXPECT_TRUE(FailsWith(queued.get(), StatusCode::kDeadlineExceeded));
  EXPECT_EQ(db_.lookups, 1);
}

TEST_F(Service, ACatalogThatFillsTheQueueDoesNotShutOthersOut) {
  db_.Create("other");
  db_.Write(Samples("member", 1000));
  db_.Write(Samples("member", 1), {}, "other");
  service_options_.max_queued_digests = 1000;
  StartFiltered();
  db_.lookups_wait = true;
  auto flood = Begin(Samples("member", 1000));
  EXPECT_TRUE(FailsWith(Ask(Samples("member", 1)), StatusCode::kResourceExhausted));
  auto modest = Begin(Samples("member", 1), {}, {}, "other");
  db_.lookups_wait = false;
  EXPECT_THAT(modest.get().value().exists, ElementsAre(1));
  EXPECT_TRUE(IsOk(flood.get()));
}

// The parameter is --max-cache-bytes: none, too little, and enough.
class ServiceWithCache : public ServiceFixture, public testing::WithParamInterface<uint64_t> {};
INSTANTIATE_TEST_SUITE_P(, ServiceWithCache, testing::Values(0, 1800, 1 << 20));

TEST_P(ServiceWithCache, StaysExactUnderConcurrentWritesCompactionsAndRebuilds) {
  options_.max_cache_bytes = GetParam();
  options_.compaction_threshold = 20;
  options_.poll_interval = 1ms;
  StartFiltered();
  const auto universe = Samples("u", 100);
  std::vector<std::jthread> readers;
  for (const Mode mode : {Mode::kCached, Mode::kLatest, Mode::kAtVersion}) {
    readers.emplace_back([&, mode](const std::stop_token& stop) {
      for (uint64_t version = 0; !stop.stop_requested(); version = Ask({})->revision.version) {
        const Answers answers = Ask(universe, {mode, version}).value();
        for (size_t i = 0; i < universe.size(); ++i) {
          ASSERT_EQ(answers.exists[i] != 0, db_.IsLive(universe[i], answers.revision.version));
        }
      }
    });
  }
  std::mt19937 random(1);
  for (int i = 0; i < 300; ++i) {
    const size_t place = random() % 99;
    const auto added = std::span(universe).subspan(place + 1, 1);
    const auto removed = std::span(universe).subspan(random() % (place + 1), 1);
    const Revision head =
        i % 2 == 0 ? db_.Write(added, removed) : BeginUpdate(added, removed).get().value().revision;
    if (i % 50 == 0) coordinator().Rebuild([](const Status&) {});
    ASSERT_EQ(Ask({}, {Mode::kLatest})->revision, head);
  }
}

}  // namespace

}  // namespace artifact_bloom
