#include "tests/harness/http.h"
#include "tests/system/attach_fixture.h"

// Trouble in one catalog or server stays there. "default" is the troubled catalog.

namespace artifact_bloom {
namespace {

class Isolation : public Attached {
 public:
  Isolation() { MustExecute({kProgram, "init", "--catalog", "healthy", "--database", db.url()}); }

  // Writes and reads "healthy", and fails the test on any error or wrong answer.
  static std::unique_ptr<Loop> UseHealthy(const Server& server) {
    Api api = ApiFor(server, "healthy");
    api.deadline = 20s;
    return std::make_unique<Loop>([api](uint64_t step) {
      ASSERT_TRUE(IsOk(api.Update(Samples("h", 1, step))));
      EXPECT_EQ(
          api.CountPresent(Samples("h", 2, step), step % 2 == 0 ? Latest() : v1::Consistency()), 1);
      std::this_thread::sleep_for(5ms);
    });
  }
  static std::future<Status> UpdateLater(const Api& api, uint64_t i) {
    return std::async(std::launch::async,
                      [api, i] { return api.Update(Samples("a", 1, i)).status(); });
  }
};

TEST_F(Isolation, WritersToALockedCatalogWaitAloneAndForABoundedTime) {
  Server& server = Serve({"--max-connections", "8", "--write-timeout", "7s"});
  Sql holder(db.url() + "?application_name=slow-app");
  holder("BEGIN; SELECT artifact_bloom.add('default', '{}')");
  std::vector<std::future<Status>> waiting;
  waiting.reserve(30);
  for (int i = 0; i < 30; ++i) waiting.push_back(UpdateLater(server.api(), i));
  ASSERT_TRUE(Reaches(server, "write_waiting", 30));
  UseHealthy(server)->AwaitSteps(20);
  EXPECT_TRUE(IsOk(ApiFor(server, "healthy").Rebuild()));
  EXPECT_THAT(server.Cli({"status"}).out, HasSubstr("writes waiting  30"));
  EXPECT_TRUE(
      Eventually([&] { return server.Cli({"status"}).out.contains("role postgres, slow-app"); }));
  for (auto& write : waiting)
    EXPECT_TRUE(FailsWith(write.get(), StatusCode::kUnavailable, "stayed locked"));
  EXPECT_TRUE(Eventually([&] { return server.log().contains("slow-app"); }));
  EXPECT_EQ(server.Metric("write_failure_count_total"), 30);

  waiting.clear();
  for (int i = 0; i < 30; ++i) waiting.push_back(UpdateLater(server.api(), i));
  ASSERT_TRUE(Reaches(server, "write_waiting", 30));
  holder("COMMIT");
  for (auto& write : waiting) EXPECT_TRUE(IsOk(write.get()));
  EXPECT_EQ(HeadVersion(), 30);
  EXPECT_LE(server.Metric("write_transaction_count_total"), 3);
}

TEST_F(Isolation, ThoseWhoWaitForLockedCatalogsLeaveConnectionsForAnExportAndARebuild) {
  db("SELECT artifact_bloom.create_catalog('c' || i) FROM generate_series(0, 2) i");
  // Three connections are left for slow work, and nine calls wait.
  const Server& server =
      Serve({"--max-connections", "8", "--write-timeout", "10m", "--database-timeout", "30s"});
  ASSERT_TRUE(IsOk(ApiFor(server, "healthy").Update(Pick("0"))));
  Sql holder(db.url());
  holder("BEGIN; SELECT artifact_bloom.hold_catalog('c' || i) FROM generate_series(0, 2) i");
  std::list<Process> waiting;
  for (const char* catalog : {"c0", "c1", "c2"}) {
    for (const Strings& command :
         {Strings{"add", "--from", "-"},
          {"add", "--in-parts", "--from", "-"},
          {"collect", "--referenced-command", "true", "--delete-command", "true"}}) {
      waiting.emplace_back(
          Strings{kProgram} + command + Strings{"--catalog", catalog, "--server", server.address()},
          Launch{.input = HexLines(Samples("a", 17'000))});
    }
    ASSERT_TRUE(Reaches(server, "write_waiting", 2, catalog));
  }
  EXPECT_TRUE(Prints(server.Cli({"export", "--catalog", "healthy"}), Sample("a").Text()));
  EXPECT_TRUE(IsOk(ApiFor(server, "healthy").Rebuild()));
  holder("COMMIT");
  for (const char* catalog : {"c0", "c1", "c2"}) {
    EXPECT_TRUE(Reaches(server, "write_count_total", 2, catalog));
    EXPECT_EQ(server.Metric("write_failure_count_total", catalog), 0);
  }
}

TEST_F(Isolation, SlowFlushesHoldUpNobodyElseAndThoseWhoLeaveFreeTheQueue) {
  for (int i = 0; i < 5; ++i) {
    app(Cat("CREATE TABLE t", i, " (id int, digest text)"));
    ASSERT_TRUE(Prints(Attach(Cat("t", i), "digest", {"--catalog", Cat("slow", i)})));
  }
  db("CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); "
     "RETURN NEW; END';"
     "CREATE TRIGGER slow BEFORE UPDATE ON artifact_bloom.attachments FOR EACH ROW EXECUTE "
     "FUNCTION slow()");
  const Server& server = Serve();
  for (int i = 0; i < 5; ++i) Insert(0, 1, Cat("t", i));
  ASSERT_TRUE(Eventually([&] {
    return Sql(db.url()).Number(
               "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'") >= 4;
  }));
  Api hasty = ApiFor(server, "slow0");
  hasty.deadline = 300ms;
  EXPECT_TRUE(FailsWith(hasty.Ask(Samples("a", 10'000), Latest()), StatusCode::kDeadlineExceeded));
  EXPECT_TRUE(Eventually([&] { return server.Metric("lookup_queued_digests", "") == 0; }, 10s));
  UseHealthy(server)->AwaitSteps(100);
}

TEST_F(Isolation, TheDatabaseEndsTheFlushOfAServerThatIsCutOffBehindAPooler) {
  AttachBlobs(1);
  const Pooler pooler(db);
  Proxy proxy(pooler.port());
  Server& cut_off =
      Start(Postgres::UrlAt(proxy.port()), {"--database-timeout", "2s", "--poll-only"});
  cut_off.AwaitFilter();
  const Server& other = ServeWithoutPolling();
  proxy.Hold(std::string("COMMIT\0", 7), "flush_to_version");
  Insert(1, 1);
  ASSERT_TRUE(Eventually([&] { return proxy.is_holding(); }));
  kill(cut_off.process().pid(), SIGSTOP);
  auto read = std::async(std::launch::async, [&] { return Live(other); });
  EXPECT_TRUE(Eventually(
      [&] { return other->GetStatus().value().lock().holder().contains("idle in transaction"); }));
  EXPECT_EQ(read.get(), "01");
  EXPECT_TRUE(proxy.is_holding());
  proxy.Hold("");
  kill(cut_off.process().pid(), SIGCONT);
  EXPECT_EQ(Live(cut_off), "01");
  cut_off.Stop();
}

TEST_F(Isolation, AnImportSortsAndComparesBeforeItTakesTheLock) {
  Add("a", 3);
  const Server& server = Serve();
  for (const char* command : {"add", "remove"}) {
    Sql holder(db.url());
    holder("BEGIN; SELECT artifact_bloom.add('default', '{}')");
    auto import = std::async(std::launch::async, [&] {
      return server.Cli({command, "--from", "-"}, HexLines(Samples("a", 20'000)));
    });
    ASSERT_TRUE(SessionAppears(
        "wait_event_type = 'Lock' AND query LIKE '%commit_import%' AND backend_xid IS NOT NULL"));
    // The plan is out of date by the time that it is carried out.
    const bool adds = command == std::string_view("add");
    holder(Cat("SELECT artifact_bloom.remove('default', ", SqlArray(Pick("01")),
               "), artifact_bloom.add('default', ", SqlArray(Pick(adds ? "5" : "1")), "); COMMIT"));
    EXPECT_TRUE(Prints(import.get(), adds ? "added 19998" : "removed 19999"));
    EXPECT_EQ(server->CountPresent(Samples("a", 20'000)), adds ? 20'000 : 0);
  }
}

TEST_F(Isolation,
       AHealthyCatalogSeesNoErrorWhileAnotherIsLockedFloodedImportingAndBehindAFrozenServer) {
  Add("a", 20'000);
  Proxy proxy(db.port());
  Server& frozen =
      Start(Postgres::UrlAt(proxy.port()), {"--database-timeout", "2s", "--poll-only",
                                            "--poll-interval", "1h", "--max-staleness", "2h"});
  frozen.AwaitFilter();
  ASSERT_TRUE(IsOk(frozen->Update(Samples("first", 1))));
  // It does not learn of this write, so its next one needs a transaction.
  Add("first");
  const Server& server = Serve(kNoCache + Strings{"--max-queued-digests", "100000"});
  const auto healthy = UseHealthy(server);
  healthy->AwaitSteps(5);

  // A server falls silent just before its COMMIT, with the catalog's lock.
  proxy.Hold(std::string("COMMIT\0", 7), std::string(AsPacked(Samples("a", 1, 30'000))));
  Api patient = frozen.api();
  patient.deadline = 10min;
  auto doomed = UpdateLater(patient, 30'000);
  ASSERT_TRUE(Eventually([&] { return proxy.is_holding(); }));
  kill(frozen.process().pid(), SIGSTOP);
  Sql holder(db.url());
  std::future<Outcome> import;
  {
    std::list<Loop> flood;
    for (int i = 0; i < 20; ++i) {
      flood.emplace_back([&, reads = i < 6, batch = Samples("a", 20'000)](uint64_t step) {
        Api api = server.api();
        api.deadline = 3s;
        (reads ? api.Ask(batch).status() : api.Update(Samples("flood", 1, step)).status())
            .IgnoreError();
        std::this_thread::sleep_for(50ms);
      });
    }
    import = std::async(std::launch::async, [&] {
      return server.Cli({"add", "--from", "-"}, HexLines(Samples("big", 100'000)));
    });
    healthy->AwaitSteps(20);
    // The database ends that transaction, and an application's takes over.
    holder("BEGIN; SELECT artifact_bloom.add('default', '{}')");
    healthy->AwaitSteps(20);
    EXPECT_TRUE(IsOk(ApiFor(server, "healthy").Rebuild()));
    EXPECT_EQ(server.Get("/readyz").status, 200);
    holder("COMMIT");
  }
  EXPECT_TRUE(Prints(import.get(), "added 100000"));
  proxy.Hold("");
  kill(frozen.process().pid(), SIGCONT);
  EXPECT_TRUE(FailsWith(doomed.get(), StatusCode::kUnavailable));
  EXPECT_FALSE(server->Has(Sample("a", 30'000), Latest()));
  EXPECT_EQ(server.Metric("request_failure_count_total", "healthy") +
                server.Metric("write_failure_count_total", "healthy"),
            0);
  frozen.Stop();
}

TEST_F(Isolation, AWriterThatLeavesInTheMiddleOfItsGroupCostsTheOthersNothing) {
  // A transaction stalls here once it has the catalog's lock.
  db("CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0 AS "
     "$$BEGIN PERFORM pg_advisory_xact_lock(7); RETURN NULL; END$$;"
     "CREATE TRIGGER stall BEFORE INSERT ON artifact_bloom.digests EXECUTE FUNCTION stall()");
  Sql holder(db.url());
  holder("SELECT pg_advisory_lock(7)");
  Sql locker(db.url());
  locker("BEGIN; SELECT artifact_bloom.hold_catalog('default')");
  const int port = FreePort();
  const Server& server = Serve({"--http-listen", LoopbackAddress(port), "--write-timeout", "10m"});
  auto patient = UpdateLater(server.api(), 0);
  std::list<HttpConnection> leavers;
  for (const int i : {1, 2}) {
    leavers.emplace_back(port).Send(HttpConnection::Format(
        "POST", "/v1/catalogs/default/update", Cat(R"({"add": [")", Sample("a", i).Hex(), "\"]}")));
  }
  ASSERT_TRUE(Reaches(server, "write_waiting", 3));
  // The group is chosen before its transaction begins, so the second one from now has all three.
  for (int attempt = 0; attempt < 2; ++attempt)
    ASSERT_TRUE(SessionAppears(
        Cat("wait_event_type = 'Lock' AND xact_start > '", db("SELECT now()"), "'")));
  leavers.pop_front();
  locker("ROLLBACK");
  ASSERT_TRUE(SessionAppears("wait_event = 'advisory'"));
  leavers.pop_front();
  holder("SELECT pg_advisory_unlock(7)");
  EXPECT_TRUE(IsOk(patient.get()));
  EXPECT_EQ(DigitsOf(server->Ask(Samples("a", 3), Latest()).value().exists), "02");
}

}  // namespace

}  // namespace artifact_bloom
