#include "tests/system/fixture.h"

namespace artifact_bloom {
namespace {

class Outage : public System {
 public:
  void ExpectNoWrongAnswer(const std::function<void()>& fail, const std::function<void()>& repair) {
    Add("here");
    const Server& server = Serve(kNoCache + Strings{"--max-staleness", "6s", "--database-timeout",
                                                    "500ms", "--target-fpp", "1e-9"});
    fail();
    EXPECT_FALSE(server->Has(Sample("absent")));
    EXPECT_TRUE(FailsWith(server->Ask(Samples("here", 1)), StatusCode::kUnavailable));
    EXPECT_TRUE(FailsWith(server->Ask(Samples("absent", 1), Latest()), StatusCode::kUnavailable));
    EXPECT_TRUE(FailsWith(server->Update(Samples("new", 1)), StatusCode::kUnavailable));

    EXPECT_TRUE(Eventually(
        [&] { return absl::IsUnavailable(server->Ask(Samples("absent", 1)).status()); }));
    EXPECT_GE(server.Metric("snapshot_confirmation_age_seconds"), 5.5);
    EXPECT_EQ(server.Metric("database_up", ""), 0);
    EXPECT_EQ(server.Metric("false_positive_count_total"), 0);
    EXPECT_EQ(server.Get("/readyz").status, 503);
    EXPECT_EQ(server.Get("/healthz").status, 200);

    repair();
    server.AwaitFilter();
    Add("later");
    EXPECT_THAT(server->Ask(std::vector{Sample("here"), Sample("later"), Sample("new")}, Latest())
                    .value()
                    .exists,
                ElementsAre(1, 1, 0));
    EXPECT_EQ(server.Metric("snapshot_scan_count_total"), 1);
  }
};

TEST_F(Outage, AStoppedDatabaseGivesErrorsAndThenRecovers) {
  ExpectNoWrongAnswer([&] { db.Stop(); }, [&] { db.Start(); });
}

TEST_F(Outage, AFrozenDatabaseGivesErrorsAndThenRecovers) {
  ExpectNoWrongAnswer([&] { db.Freeze(); }, [&] { db.Thaw(); });
}

TEST_F(Outage, ALostListenerIsLoggedAndComesBack) {
  const Server& server = Serve();
  ASSERT_TRUE(SessionAppears("query LIKE 'LISTEN%'"));
  db("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE query LIKE 'LISTEN%'");
  EXPECT_TRUE(Eventually([&] {
    return server.log().contains("LISTEN failed") && server.log().contains("LISTEN works again");
  }));
}

TEST_F(Outage, AServerStopsWhileItsDatabaseIsFrozen) {
  Server& server = Serve({"--database-timeout", "500ms"});
  db.Freeze();
  EXPECT_EQ(server.process().Stop(SIGTERM).exit_code, 0);
}

TEST_F(Outage, ADeadlineCancelsTheRunningLookup) {
  Add("here");
  const Server& server = Serve(kNoCache + Strings{"--database-timeout", "10h"});
  Sql blocker(db.url());
  blocker("BEGIN; LOCK artifact_bloom.digests");
  Api hasty = server.api();
  hasty.deadline = 500ms;
  EXPECT_TRUE(FailsWith(hasty.Ask(Samples("here", 1)), StatusCode::kDeadlineExceeded));
  EXPECT_TRUE(Eventually([&] {
    return server.Metric("lookup_queued_digests", "") == 0 &&
           db("SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE "
              "'%.lookup(%'") == "0";
  }));
}

TEST_F(Outage, AFloodIsRefusedInBoundedMemory) {
  Add("here");
  // Without its quarantine, AddressSanitizer gives freed memory back.
  Server& server = Serve(kNoCache + Strings{"--database-timeout", "10h", "--max-queued-digests",
                                            "100000", "--target-fpp", "1e-9"},
                         {.environment = {"ASAN_OPTIONS=quarantine_size_mb=0"}});
  const double kib_before = server.process().Figure("VmRSS");
  Sql blocker(db.url());
  blocker("BEGIN; LOCK artifact_bloom.digests");
  const std::vector<Digest> batch(20'000, Sample("here"));
  std::atomic<int> refused = 0;
  std::list<Loop> flood;
  for (int i = 0; i < 16; ++i) {
    flood.emplace_back([&](uint64_t) {
      const StatusOr<Answers> answers = server->Ask(batch);
      if (absl::IsResourceExhausted(answers.status()))
        ++refused;
      else
        EXPECT_EQ(std::ranges::count(answers.value().exists, 1), batch.size());
    });
  }
  // 640 MB of requests.
  EXPECT_TRUE(Eventually([&] { return refused >= 1000; }));
  EXPECT_FALSE(server->Has(Sample("absent")));
  EXPECT_LT(server.process().Figure("VmHWM") - kib_before, 200 << 10);
  blocker("COMMIT");
  flood.clear();
  EXPECT_TRUE(server->Has(Sample("here")));
}

}  // namespace

}  // namespace artifact_bloom
