#include "tests/src/service_fixture.h"

namespace artifact_bloom {
namespace {

class Flushing : public ServiceFixture {
 protected:
  void StartAttached() {
    db_.Attach("default");
    Insert("0");
    ASSERT_TRUE(IsOk(db_.Repair("default", {})));
    StartFiltered();
  }
  void Insert(std::string_view digits) {
    for (const Digest& digest : Pick(digits)) db_.ChangeRows("default", digest, 1);
  }
  std::future<StatusOr<Answers>> BeginLatest() { return Begin(Samples("a", 10), {Mode::kLatest}); }
  // Lets a few polls pass, and returns whether the read still waits.
  bool Waits(const std::future<StatusOr<Answers>>& read) {
    for (int i = 0; i < 3; ++i) {
      EXPECT_TRUE(FailsWith(Begin({}, {}, {}, "unknown").get(), StatusCode::kNotFound));
      services().poller().RequestAll();
    }
    return read.wait_for(50ms) == std::future_status::timeout;
  }
  AttachmentReport Report() {
    return services().catalogs().ReportAll({}).catalogs.at(0).attachment.value_or(
        AttachmentReport());
  }
};

// Invariant 6 of docs/architecture.md.
TEST_F(Flushing, LatestNeedsAFlushThatBeganAfterItArrived) {
  StartAttached();
  Insert("1");
  db_.flushes_wait = true;
  auto first = BeginLatest();
  ASSERT_TRUE(Eventually([&] { return db_.flushes == 1; }));
  Insert("2");
  auto second = BeginLatest();
  EXPECT_TRUE(Waits(second));
  db_.flushes_wait = false;
  EXPECT_THAT(DigitsOf(first.get()->exists), testing::StartsWith("01"));
  EXPECT_EQ(DigitsOf(second.get()->exists), "012");
  EXPECT_EQ(db_.flushes, 2);
}

TEST_F(Flushing, AReadOnlyServerWaitsForTheSecondFlushOfAnother) {
  service_options_.read_only = true;
  StartAttached();
  Insert("1");
  auto read = BeginLatest();
  for (const char* next : {"2", "3"}) {
    EXPECT_TRUE(Waits(read));
    db_.FlushAndInsert("default", Pick(next)[0]);
  }
  services().poller().RequestAll();
  EXPECT_EQ(DigitsOf(read.get()->exists), "012");
}

TEST_F(Flushing, ALockedCatalogFailsLatestAndKeepsCachedReads) {
  StartAttached();
  db_.SetLocked("default", true);
  Insert("1");
  EXPECT_TRUE(
      FailsWith(BeginLatest().get(), StatusCode::kUnavailable, "flushing the journal failed"));
  EXPECT_EQ(CountPresent(Pick("01")), 1);
  clock_.skipped = 61s;
  EXPECT_TRUE(FailsWith(Ask(Pick("0")), StatusCode::kUnavailable));
  db_.SetLocked("default", false);
  EXPECT_TRUE(AfterSomeTime([&] { return BeginLatest().get().ok(); }));
}

TEST_F(Flushing, AReadAtAVersionFailsIfItsOwnPollFindsTheCatalogDirty) {
  service_options_.read_only = true;
  StartAttached();
  Insert("1");
  ASSERT_TRUE(IsOk(db_.Flush("default", Timeouts::kShort, {})));
  db_.Truncate("default");
  EXPECT_TRUE(
      FailsWith(Ask(Pick("1"), {Mode::kAtLeastVersion, 2}), StatusCode::kUnavailable, "dirty"));
  EXPECT_TRUE(FailsWith(Ask(Pick("1"), {Mode::kAtVersion, 1}), StatusCode::kUnavailable, "dirty"));
}

TEST_F(Flushing, AnAuditFindsABypassedTriggerAndTheCatalogIsRepaired) {
  audit_interval_ = 10s;
  StartAttached();
  db_.ChangeRows("default", Sample("a", 0), -1, /*fires_trigger=*/false);
  ASSERT_TRUE(
      AfterSomeTime([&] { return Report().audit_mismatches == 1 && BeginLatest().get().ok(); }));
  EXPECT_EQ(DigitsOf(BeginLatest().get()->exists), "");
}

TEST_F(Flushing, SlowFlushesOfOtherCatalogsDelayNoWriteAndNoRead) {
  for (int i = 0; i < 8; ++i) {
    db_.Create(Cat("slow", i));
    db_.Attach(Cat("slow", i));
    ASSERT_TRUE(IsOk(db_.Repair(Cat("slow", i), {})));
    db_.ChangeRows(Cat("slow", i), Sample("a"), 1);
  }
  db_.flushes_wait = true;
  StartFiltered();
  ASSERT_TRUE(Eventually([&] { return db_.flushes >= 4; }));
  ASSERT_TRUE(IsOk(BeginUpdate(Pick("1")).get()));
  EXPECT_EQ(DigitsOf(BeginLatest().get()->exists), "1");
  EXPECT_LT(db_.flushes, 8);
}

TEST_F(Flushing, LatestAlwaysEqualsTheRowsOfItsWriter) {
  options_.poll_interval = 2ms;
  options_.max_cache_bytes = 1 << 20;
  audit_interval_ = 5ms;
  StartAttached();
  std::vector<std::jthread> writers;
  for (uint64_t writer = 1; writer <= 4; ++writer) {
    writers.emplace_back([this, writer] {
      const std::vector<Digest> own = Samples("w", 1, writer);
      for (int step = 0; step < 150; ++step) {
        const bool inserts = step % 2 == 0;
        db_.ChangeRows("default", own[0], inserts ? 1 : -1);
        ASSERT_EQ(CountPresent(own, {Mode::kLatest}), inserts ? 1 : 0);
      }
    });
  }
}

}  // namespace

}  // namespace artifact_bloom
