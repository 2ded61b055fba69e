#include "tests/system/attach_fixture.h"

// Settings that an administrator has made for the store, and that our sessions inherit.

namespace artifact_bloom {
namespace {

using InheritedSettings = Attached;

TEST_F(InheritedSettings, TimeoutsStopNoLongWork) {
  app("CREATE TABLE blobs (id int, digest text)");
  Insert(0, 60'000);
  db("ALTER DATABASE postgres SET statement_timeout = '150ms'; ALTER DATABASE postgres SET "
     "lock_timeout = '1ms';"
     "ALTER DATABASE postgres SET idle_in_transaction_session_timeout = '20ms';"
     "DO $$BEGIN ALTER DATABASE postgres SET transaction_timeout = '200ms'; EXCEPTION WHEN "
     "undefined_object THEN END$$");
  const Outcome attached = Attach("blobs", "digest", {"--catalog", "blobs"});
  EXPECT_TRUE(Prints(attached, "60000 digests"));
  EXPECT_THAT(attached.err, Not(HasSubstr("starting again")));
  const Server& server = Start(db.url(), {"--wait-for-database"});
  server.AwaitFilter("blobs");
  EXPECT_TRUE(
      Prints(server.Cli({"add", "--from", "-"}, HexLines(Samples("b", 60'000))), "added 60000"));
  EXPECT_TRUE(Reaches(server, "catalog_version", 1));
}

TEST_F(InheritedSettings, SerializableByDefaultKeepsTheReplicasInUse) {
  Add("a", 10);
  db("ALTER DATABASE postgres SET default_transaction_isolation = serializable");
  const Postgres replica(Postgres::ReplicaOf{db});
  Proxy primary(db.port());
  Server& server =
      Start(Postgres::UrlAt(primary.port()), kNoCache + Strings{"--replica", replica.url()});
  server.AwaitFilter();
  primary.CutAfter(".lookup(", 1);
  EXPECT_EQ(server->CountPresent(Samples("a", 20)), 10);
  EXPECT_TRUE(IsOk(server->Update(Samples("b", 1))));
  EXPECT_THAT(server.log(), Not(HasSubstr("passing over")));
  server.Stop();
}

TEST_F(InheritedSettings, DefaultPrivilegesNeitherWidenNorNarrowARole) {
  db("DROP SCHEMA artifact_bloom CASCADE; CREATE ROLE staff; CREATE ROLE r LOGIN IN ROLE staff; "
     "CREATE ROLE m LOGIN;"
     "ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO r, staff; ALTER DEFAULT PRIVILEGES GRANT ALL "
     "ON FUNCTIONS TO r, staff;"
     "ALTER DEFAULT PRIVILEGES GRANT ALL ON SEQUENCES TO staff; ALTER DEFAULT PRIVILEGES REVOKE "
     "EXECUTE ON FUNCTIONS FROM PUBLIC");
  ASSERT_TRUE(Prints(Admin({"init", "--reader", "r", "--maintainer", "m"})));
  AttachBlobs(2);
  for (const char* statement :
       {"DELETE FROM artifact_bloom.digests", "TRUNCATE artifact_bloom.journal",
        "SELECT artifact_bloom.add('default', '{}')", "SELECT artifact_bloom.flush('default')",
        "SELECT artifact_bloom.compare_default_37a8eec1()",
        "SELECT nextval('artifact_bloom.catalogs_id_seq')"}) {
    EXPECT_TRUE(FailsWith(Sql(db.url("r")).Try(statement), StatusCode::kFailedPrecondition,
                          "permission denied"))
        << statement;
  }
  const Server& maintainer = Start(db.url("m"));
  app("TRUNCATE blobs");
  Insert(3, 2);
  EXPECT_EQ(Live(maintainer), "34");
  EXPECT_EQ(Live(Start(db.url("r"), {"--read-only"})), "34");

  // As a schema 1 got them.
  db("GRANT ALL ON ALL TABLES IN SCHEMA artifact_bloom TO r; GRANT ALL ON ALL FUNCTIONS IN SCHEMA "
     "artifact_bloom TO r");
  ASSERT_TRUE(Prints(Admin({"init", "--reader", "r"})));
  EXPECT_EQ(db("SELECT has_table_privilege('r', 'artifact_bloom.digests', 'DELETE') OR "
               "has_function_privilege('r', 'artifact_bloom.update'::regproc, 'EXECUTE')"),
            "f");
}

TEST_F(InheritedSettings, AttachSaysThatItNeedsTemporaryTables) {
  db("DROP SCHEMA artifact_bloom CASCADE; REVOKE TEMP ON DATABASE postgres FROM PUBLIC");
  app("CREATE TABLE blobs (digest text)");
  EXPECT_TRUE(Refuses(
      Program({"attach", "--table", "blobs", "--digest", "digest", "--database", db.url("app")}),
      "GRANT TEMP"));
}

TEST_F(InheritedSettings, AnIdleSessionTimeoutCostsNoCallAndNoConnection) {
  db("ALTER DATABASE postgres SET idle_session_timeout = '200ms'");
  const Server& server = Serve(kNoCache);
  for (int i = 0; i < 8; ++i) {
    EXPECT_TRUE(IsOk(server->Update(Samples("a", 1, i))));
    EXPECT_EQ(server->CountPresent(Samples("a", 8), Latest()), i + 1);
    std::this_thread::sleep_for(192ms + (i * 2ms));
  }
  EXPECT_THAT(server.log(), Not(HasSubstr("LISTEN failed")));
}

}  // namespace

}  // namespace artifact_bloom
