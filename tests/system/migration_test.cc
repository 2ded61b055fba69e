#include "tests/harness/leases.h"
#include "tests/system/attach_fixture.h"

namespace artifact_bloom {
namespace {

// As if it had just been made, since a server prunes versions that are older than its retention.
std::string ReleasedDump(std::string_view name = "release-0.1/database.sql.gz") {
  return MustExecute({"gzip", "-dc", DataPath(name)}) +
         "UPDATE artifact_bloom.versions SET created_at = now();\n";
}

// Starts from what release 0.1 stored; the dump's README says what that is.
class Migrating : public System {
 public:
  Migrating() {
    db("DROP SCHEMA artifact_bloom CASCADE");
    db.Restore(ReleasedDump());
  }

  static std::string Live(const Server& server, const std::string& catalog,
                          const v1::Consistency& consistency = Latest()) {
    return Attached::LiveIn(ApiFor(server, catalog), consistency);
  }
  static void ExpectEverything(const Server& server) {
    EXPECT_EQ(Live(server, "default", At(1)), "012345");
    EXPECT_EQ(Live(server, "default", At(2)), "2345");
    EXPECT_EQ(Live(server, "default"), "1234567");
    EXPECT_EQ(Live(server, "blobs"), "0235");
    EXPECT_EQ(Live(server, "blobs", At(1)), "0123");
    EXPECT_EQ(server.Metric("attachment_skipped_rows", "blobs"), 1);
    EXPECT_EQ(Live(server, "layers"), "02");
    EXPECT_TRUE(
        Prints(server.Cli({"check", "--catalog", "names", "--key", "e\xcc\x81"}), "present"));
  }
  std::string Version() const { return db("SELECT version FROM artifact_bloom.schema_version"); }
  // Every function, right and column of the schema.
  static std::string Shape(const Postgres& cluster) {
    return cluster(R"(
        SELECT (SELECT string_agg(pg_get_functiondef(oid) ||
                                  ARRAY(SELECT unnest(proacl)::text ORDER BY 1)::text,
                                  '' ORDER BY proname, proargtypes::text)
                FROM pg_proc WHERE pronamespace = 'artifact_bloom'::regnamespace
                  AND proname !~ '_[0-9a-f]{8}$')
            || (SELECT string_agg(concat_ws(' ', table_name, column_name, udt_name, column_default),
                                  ',' ORDER BY table_name, ordinal_position)
                FROM information_schema.columns WHERE table_schema = 'artifact_bloom'))");
  }
};

TEST_F(Migrating, KeepsHistoryCatalogsAttachmentsAndRoles) {
  const std::string commits =
      "SELECT string_agg(commit_id::text, '' ORDER BY catalog_id, version) FROM "
      "artifact_bloom.versions";
  const std::string before = db(commits);
  for (const Strings& command : {Strings{"serve", "--listen", "127.0.0.1:0"},
                                 {"reconcile", "--catalog", "blobs"},
                                 {"detach", "--catalog", "blobs"}}) {
    EXPECT_TRUE(Refuses(Admin(command), "upgrade it with 'artifact-bloom migrate'"));
  }
  ASSERT_TRUE(Prints(Admin({"migrate"}), "version 5"));
  EXPECT_EQ(db(commits), before);
  ExpectEverything(Start(db.url("m")));
  ExpectEverything(Start(db.url("r"), {"--read-only"}));
  const Server& writer = Start(db.url("w"));
  ASSERT_TRUE(IsOk(writer->Update(Pick("8"))));
  EXPECT_TRUE(Prints(writer.Cli({"replace", "--from", "-"}, HexLines(Pick("234589")))));
  Sql(db.url("w"))(Cat("SELECT artifact_bloom.remove('default', ", SqlArray(Pick("9")), ")"));
  EXPECT_EQ(Live(writer, "default"), "23458");
  EXPECT_TRUE(FailsWith(Start(db.url("r"))->Update(Pick("0")), StatusCode::kFailedPrecondition,
                        "permission denied"));

  // The store can now swap its enum, and dump its database as a reader.
  Sql(db.url("app"))(
      "ALTER TYPE state RENAME TO old; CREATE TYPE state AS ENUM ('live', 'deleting', 'gone');"
      "ALTER TABLE layers ALTER state TYPE state USING state::text::state; DROP TYPE old;"
      "UPDATE layers SET state = 'live'");
  EXPECT_EQ(Live(writer, "layers"), "0123");
  EXPECT_TRUE(Prints(Execute({Postgres::Program("pg_dump"), "-n", "artifact_bloom", db.url("r")})));
}

TEST_F(Migrating, LeavesAReadyAttachmentReadyWithItsJournal) {
  db("SELECT artifact_bloom.reconcile('blobs'); SELECT artifact_bloom.seal('blobs')");
  db("DELETE FROM blobs WHERE id = 5");
  ASSERT_TRUE(Prints(Admin({"migrate"})));
  EXPECT_EQ(db("SELECT state || journal_pending FROM artifact_bloom.poll(5, '{blobs}')"),
            "readytrue");
  EXPECT_EQ(Live(Start(db.url("m")), "blobs"), "023");
  EXPECT_THAT(servers.back().log(), Not(HasSubstr("blobs is dirty")));
}

TEST_F(Migrating, GivesWhatANewInstallationHasByEveryWay) {
  const Postgres fresh;
  fresh("CREATE ROLE r; CREATE ROLE w; CREATE ROLE m");
  ASSERT_TRUE(Prints(Program({"migrate", "--database", fresh.url()})));
  EXPECT_EQ(fresh("SELECT count(*) FROM artifact_bloom.catalogs"), "0");
  fresh(
      "SELECT artifact_bloom.grant_access('r', 'reader'), artifact_bloom.grant_access('w', "
      "'writer'), "
      "artifact_bloom.grant_access('m', 'maintainer')");
  for (const char* command : {"migrate", "init"}) {
    db.Restore(Program({command, "--print-sql"}).out);
    EXPECT_TRUE(Shape(db) == Shape(fresh)) << command;
    db("DROP OWNED BY app, r, w, m CASCADE; DROP ROLE app, r, w, m; DROP SCHEMA artifact_bloom "
       "CASCADE");
    db.Restore(ReleasedDump());
  }
  // A function is put right again, as a fix would be.
  ASSERT_TRUE(Prints(Admin({"init"})));
  db("ALTER FUNCTION artifact_bloom.lookup SET jit = on");
  ASSERT_TRUE(Prints(Admin({"migrate"})));
  EXPECT_TRUE(Shape(db) == Shape(fresh));
}

TEST_F(Migrating, TwiceAtOnceHappensOnceAndDoesNotHoldUpTheStore) {
  Sql backup(db.url());
  backup("BEGIN; SELECT FROM artifact_bloom.journal");
  auto first = std::async(std::launch::async, [&] { return Admin({"migrate"}); });
  auto second = std::async(std::launch::async, [&] { return Admin({"init"}); });
  ASSERT_TRUE(SessionAppears("wait_event = 'advisory'"));
  ASSERT_TRUE(SessionAppears("wait_event = 'relation'"));
  EXPECT_NO_THROW(
      Sql(db.url("app"))("SET lock_timeout = '10s'; INSERT INTO blobs VALUES (7, 'bad'); DELETE "
                         "FROM blobs WHERE id = 7"));
  backup("COMMIT");
  EXPECT_TRUE(Prints(first.get()));
  EXPECT_TRUE(Prints(second.get()));
  ExpectEverything(Start(db.url()));
}

TEST_F(Migrating, KilledHalfWayChangesNothing) {
  // It stops when the tables are changed, and the first functions too.
  db("CREATE FUNCTION gate() RETURNS event_trigger LANGUAGE plpgsql AS 'BEGIN PERFORM "
     "pg_advisory_xact_lock_shared(7); END';"
     "CREATE EVENT TRIGGER gate ON ddl_command_end WHEN TAG IN ('CREATE FUNCTION') EXECUTE "
     "FUNCTION gate()");
  const std::string before = Shape(db);
  Sql gate(db.url());
  gate("BEGIN; SELECT pg_advisory_xact_lock(7)");
  Process migrate({kProgram, "migrate", "--database", db.url()});
  ASSERT_TRUE(SessionAppears("wait_event = 'advisory'"));
  migrate.Stop(SIGKILL);
  db("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE wait_event = 'advisory'");
  gate("COMMIT");
  EXPECT_EQ(Version(), "1");
  EXPECT_TRUE(Shape(db) == before);
  ASSERT_TRUE(Prints(Admin({"migrate"})));
  ExpectEverything(Start(db.url()));
}

TEST_F(Migrating, ByASuperuserLeavesEverythingWithTheSchemasOwner) {
  db("DROP SCHEMA artifact_bloom CASCADE; GRANT CREATE ON DATABASE postgres TO app");
  ASSERT_TRUE(Prints(Program({"init", "--database", db.url("app")})));
  db("DROP FUNCTION artifact_bloom.write_group");
  ASSERT_TRUE(Prints(Admin({"migrate"})));
  EXPECT_EQ(db("SELECT string_agg(DISTINCT proowner::regrole::text, ' ') FROM pg_proc WHERE "
               "pronamespace = 'artifact_bloom'::regnamespace"),
            "app");
}

TEST_F(Migrating, ByWhoeverCreatedTheOwnerSaysWhichGrantItLacks) {
  db("DROP SCHEMA artifact_bloom CASCADE; CREATE ROLE creator LOGIN CREATEROLE");
  Sql creator(db.url("creator"));
  creator("CREATE ROLE keeper LOGIN");
  db("GRANT CREATE ON DATABASE postgres TO keeper");
  ASSERT_TRUE(Prints(Program({"init", "--database", db.url("keeper")})));
  db("SELECT artifact_bloom.grant_access('creator', 'reader')");
  const Strings migrate = {"migrate", "--database", db.url("creator")};
  EXPECT_TRUE(Prints(Program(migrate)));
  db("UPDATE artifact_bloom.schema_version SET version = version - 1");
  EXPECT_TRUE(Refuses(Program(migrate), "first run: GRANT keeper TO creator"));
  db("UPDATE artifact_bloom.schema_version SET version = version + 1; DROP FUNCTION "
     "artifact_bloom.write_group");
  creator("GRANT keeper TO creator");
  EXPECT_TRUE(Prints(Program(migrate)));
  Add("a");
}

TEST_F(Migrating, IsDoneByAServerOnADataDirOfEverySchema) {
  for (const std::string_view dump :
       {"release-0.1/database.sql.gz", "release-0.2/schema-2.sql.gz", "release-0.2/schema-3.sql.gz",
        "release-0.3/schema-4.sql.gz"}) {
    SCOPED_TRACE(dump);
    const std::string data = folder / Cat("data-", servers.size());
    Server& server = servers.emplace_back(Strings{"--data-dir", data});
    MustExecute({Postgres::Program("psql"), "-Xq", "-v", "ON_ERROR_STOP=1", "-h",
                 data + "/postgres", "-U", "postgres"},
                {.input = "DROP SCHEMA artifact_bloom CASCADE;\n" + ReleasedDump(dump)});
    server.Stop();
    server.Start();
    ExpectEverything(server);
    if (dump.contains("schema-3") || dump.contains("schema-4")) {
      EXPECT_EQ(Live(server, "fed"), "01");
    }
    EXPECT_NE(server->GetStatus().value().identity(),
              ApiFor(server, "names").GetStatus().value().identity());
    EXPECT_EQ(CollectAllBut(server.api(), Pick("12345")).size(), 2);
    server.Stop();
  }
}

TEST_F(Migrating, FromSchema3GivesWhatANewInstallationHasAndLetsWritersLease) {
  const Postgres released;
  released.Restore(ReleasedDump("release-0.2/schema-3.sql.gz"));
  ASSERT_TRUE(Prints(Program({"migrate", "--database", released.url()}), "version 5"));
  ASSERT_TRUE(Prints(Admin({"migrate"})));
  EXPECT_TRUE(Shape(released) == Shape(db));
  Server& writer = Start(released.url("w"));
  TestLease lease = TestLease::Open(writer.api());
  EXPECT_TRUE(IsOk(lease.Add(writer.api(), Pick("8"))));
  EXPECT_TRUE(IsOk(lease.Close(writer.api())));
  writer.Stop();
}

TEST_F(Migrating, FromSchema4KeepsRetirementsClaimsDeletionsAndLeases) {
  const Postgres released;
  released.Restore(
      ReleasedDump("release-0.3/schema-4.sql.gz") +
      "UPDATE artifact_bloom.deletions SET finished_at = now();"
      "UPDATE artifact_bloom.leases SET expires_at = now() + ttl, ends_by = now() + ttl");
  ASSERT_TRUE(Prints(Program({"migrate", "--database", released.url()}), "version 5"));
  ASSERT_TRUE(Prints(Admin({"migrate"})));
  EXPECT_TRUE(Shape(released) == Shape(db));
  Server& server = Start(released.url("w"));
  const Api api = ApiFor(server, "collected");
  EXPECT_EQ(Live(server, "collected"), "012");
  EXPECT_EQ(api.GetStatus().value().collection().open_leases(), 1);
  EXPECT_TRUE(FailsWith(api.Update(Pick("3")), StatusCode::kFailedPrecondition, "is deleting"));
  EXPECT_TRUE(FailsWith(api.Update(Pick("5")), StatusCode::kFailedPrecondition, "has deleted"));

  // The retired digest begins its grace, and the killed collector's delete may still land.
  TestRun run;
  run.settings.clear_grace_seconds();
  EXPECT_EQ(run.Retire(api, Pick("012")).size(), 0);
  EXPECT_EQ(run.state().held_claim_count(), 1);
  ASSERT_TRUE(IsOk(run.End(api)));
  released(SqlToLetPass("24 hours"));
  EXPECT_TRUE(CollectAllBut(api, Pick("012")) == Pick("34"));
  server.Stop();
}

using SchemaChecks = System;

TEST_F(SchemaChecks, ARunningServerNeitherReadsNorWritesASchemaThatIsTooNewOrTooOld) {
  Add("a");
  const Server& polling = Serve();
  const Server& unaware = ServeWithoutPolling(kNoCache);
  for (const char* versions :
       {"version = 6, oldest_compatible = 6", "version = 1, oldest_compatible = 1"}) {
    db(Cat("UPDATE artifact_bloom.schema_version SET ", versions));
    EXPECT_TRUE(
        FailsWith(unaware->Update(Samples("b", 1)), StatusCode::kFailedPrecondition, "upgrade"));
    EXPECT_TRUE(
        FailsWith(unaware->Ask(Samples("a", 1)), StatusCode::kFailedPrecondition, "upgrade"));
    EXPECT_TRUE(
        Refuses(unaware.Cli({"add", "--from", "-"}, HexLines(Samples("b", 20'000))), "upgrade"));
    EXPECT_TRUE(Eventually(
        [&] { return absl::IsFailedPrecondition(polling->Ask(Samples("absent", 1)).status()); },
        20s));
    EXPECT_EQ(polling.Get("/readyz").status, 503);
  }
  EXPECT_EQ(HeadVersion(), 1);
  db("UPDATE artifact_bloom.schema_version SET version = 6, oldest_compatible = 6");
  EXPECT_TRUE(Refuses(Admin({"migrate"}), "too new"));
}

}  // namespace

}  // namespace artifact_bloom
