#include "tests/system/fixture.h"

namespace artifact_bloom {
namespace {

using Serving = System;

TEST_F(Serving, EachStartUpFaultIsOneLineWithWhatToDo) {
  const auto serve = [](const std::string& url, int port, int metrics_port) {
    return Program({"serve", "--database", url, "--listen", LoopbackAddress(port),
                    "--metrics-listen", LoopbackAddress(metrics_port)});
  };
  const int taken = FreePort();
  const File holder = ListenOn(taken);
  EXPECT_TRUE(Refuses(serve(db.url(), taken, FreePort()),
                      "in use; free the address, or choose another with --listen"));
  EXPECT_TRUE(Refuses(serve(db.url(), FreePort(), taken), "--metrics-listen"));
  EXPECT_TRUE(
      Refuses(serve(Postgres::UrlAt(FreePort()), FreePort(), FreePort()), "that it is running"));
  db("DROP SCHEMA artifact_bloom CASCADE");
  EXPECT_TRUE(Refuses(serve(db.url(), FreePort(), FreePort()), "artifact-bloom init"));
  EXPECT_EQ(db("SELECT to_regnamespace('artifact_bloom') IS NULL"), "t");
  EXPECT_TRUE(Refuses(Program({"serve"}), "--data-dir"));
}

TEST_F(Serving, RefusesASchemaThatItCannotUse) {
  const Strings serve = {"serve", "--listen", LoopbackAddress(FreePort()), "--metrics-listen",
                         "off"};
  db("UPDATE artifact_bloom.schema_version SET version = 0");
  EXPECT_TRUE(Refuses(Admin(serve), "upgrade it with 'artifact-bloom migrate'"));
  db("UPDATE artifact_bloom.schema_version SET version = 6, oldest_compatible = 6");
  EXPECT_TRUE(Refuses(Admin(serve), "upgrade artifact-bloom"));
  db("UPDATE artifact_bloom.schema_version SET version = 6, oldest_compatible = 5");
  EXPECT_FALSE(Serve()->Has(Sample("a")));
}

TEST_F(Serving, CanWaitForItsDatabase) {
  Add("a");
  db.Stop();
  const Server& server = Start(db.url(), {"--wait-for-database"});
  EXPECT_EQ(server.Get("/healthz").status, 200);
  EXPECT_EQ(server.Get("/readyz").status, 503);
  EXPECT_TRUE(FailsWith(server->Ask(Samples("a", 1)), StatusCode::kUnavailable));
  db.Start();
  server.AwaitFilter();
  EXPECT_TRUE(server->Has(Sample("a")));
}

TEST_F(Serving, TakesVariablesAUnixSocketAndJsonLogs) {
  Add("a");
  const std::string socket = "unix:" + folder / "grpc.sock";
  const Launch launch{
      .environment = {"ARTIFACT_BLOOM_DATABASE=" + db.url(), "ARTIFACT_BLOOM_LISTEN=" + socket,
                      "ARTIFACT_BLOOM_METRICS_LISTEN=off", "ARTIFACT_BLOOM_LOG_FORMAT=json",
                      "ARTIFACT_BLOOM_FILTER=classic", "ARTIFACT_BLOOM_SOCKET_MODE=600"}};
  const Launch client{.environment = {"ARTIFACT_BLOOM_SERVER=" + socket}};
  // The first leaves its socket behind.
  for (const int signal : {SIGKILL, SIGTERM}) {
    Process server({kProgram, "serve"}, launch);
    ASSERT_TRUE(Eventually([&] { return Program({"status"}, client).out.contains("classic"); }))
        << server.err();
    EXPECT_TRUE(Prints(Program({"check", Sample("a").Hex()}, client), "present"));
    EXPECT_EQ(std::filesystem::status(folder / "grpc.sock").permissions(),
              std::filesystem::perms{0600});
    std::istringstream log(server.Stop(signal).err);
    for (std::string line; std::getline(log, line);)
      EXPECT_TRUE(nlohmann::json::parse(line).contains("message"));
  }
}

TEST_F(Serving, FinishesCallsInProgressOnSigterm) {
  Add("a");
  Server& server = Serve(kNoCache + Strings{"--database-timeout", "60s", "--drain-timeout", "60s"});
  Sql blocker(db.url());
  blocker("BEGIN; LOCK artifact_bloom.digests");
  auto call = std::async(std::launch::async, [&] { return server->Has(Sample("a")); });
  ASSERT_TRUE(SessionAppears("wait_event_type = 'Lock' AND query LIKE '%lookup%'"));
  kill(server.process().pid(), SIGTERM);
  ASSERT_TRUE(Eventually([&] { return server.Get("/readyz").status == 503; }));
  blocker("COMMIT");
  EXPECT_TRUE(call.get());
  EXPECT_EQ(server.process().Wait().exit_code, 0);
}

TEST_F(Serving, TwoHundredCatalogsKeepThreadsConnectionsAndIdleQueriesBounded) {
  Server& server = Serve({"--max-connections", "8"});
  const double threads_for_one = server.process().Figure("Threads");
  db(Cat("SELECT artifact_bloom.create_catalog('c' || i), artifact_bloom.add('c' || i, ARRAY[",
         SqlSample("own"), "]) FROM generate_series(0, 199) i"));
  for (int i = 0; i < 200; ++i) {
    const Api api = ApiFor(server, Cat("c", i));
    ASSERT_TRUE(Eventually([&] { return api.GetStatus().value().state() == "filtered"; }));
    EXPECT_THAT(api.Ask(Samples("own", 2, i)).value().exists, ElementsAre(1, 0));
  }
  EXPECT_LE(server.process().Figure("Threads"), threads_for_one + 12);
  EXPECT_LE(Sql(db.url()).Number(
                "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'artifact-bloom'"),
            8);

  const TimePoint began = Clock::Real().Now();
  db("ALTER SYSTEM SET log_statement = 'all'");
  db("SELECT pg_reload_conf()");
  std::string log;
  const auto count = [&](std::string_view text) {
    int found = 0;
    for (size_t at = 0; (at = log.find(text, at + 1)) != std::string::npos;) ++found;
    return found;
  };
  ASSERT_TRUE(Eventually([&] {
    log = db.log();
    return count("summarize_heads") >= 10;
  }));
  const int polls = count("summarize_heads");
  const int queries = count("LOG:  execute ");
  EXPECT_LE(polls, 1 + ((Clock::Real().Now() - began) / 100ms));
  // A poll is a summary of all catalogs, and a second query if any of them has work due. The rest
  // of the allowance is for the server's periodic upkeep. A query for each catalog would exceed it.
  EXPECT_LE(queries, 4 * polls);
}

}  // namespace

}  // namespace artifact_bloom
