#include "tests/system/attach_fixture.h"

// The store comes first: its migrations and backups work as they did before attach.

namespace artifact_bloom {
namespace {

using AttachStore = Attached;

TEST_F(AttachStore, CanSwapAnEnumAndDropWhatTheExpressionsUsed) {
  app("CREATE TYPE state AS ENUM ('live', 'deleting'); CREATE TABLE blobs (id int, digest text, "
      "state state)");
  Insert(0, 3);
  app("UPDATE blobs SET state = CASE id WHEN 1 THEN 'deleting' ELSE 'live' END::state");
  ASSERT_TRUE(Prints(Attach("blobs", "digest", {"--where", "state <> 'deleting'"})));
  const Server& server = Serve();
  app("ALTER TYPE state RENAME TO old; CREATE TYPE state AS ENUM ('new', 'live', 'deleting');"
      "ALTER TABLE blobs ALTER state TYPE state USING state::text::state; DROP TYPE old");
  app("UPDATE blobs SET state = 'new' WHERE id = 1");
  EXPECT_EQ(Live(server), "012");
  app("ALTER TABLE blobs DROP state; DROP TYPE state");
  EXPECT_NO_THROW(Insert(3, 1));
  EXPECT_TRUE(FailsWith(server->Ask(Pick("3"), Latest()), StatusCode::kUnavailable, "dirty"));
}

TEST_F(AttachStore, ANewOwnerCanCreateAPartition) {
  app("CREATE TABLE blobs (id int, digest text) PARTITION BY RANGE (id); CREATE TABLE low "
      "PARTITION OF blobs FOR VALUES FROM (0) TO (3)");
  Insert(0, 2);
  ASSERT_TRUE(Prints(Attach("blobs", "digest")));
  db("CREATE ROLE heir LOGIN; GRANT CREATE ON SCHEMA public TO heir; REASSIGN OWNED BY app TO "
     "heir; DROP OWNED BY app; DROP ROLE app");
  app = Sql(db.url("heir"));
  app("CREATE TABLE high PARTITION OF blobs FOR VALUES FROM (3) TO (9)");
  const Server& server = Start(db.url());
  EXPECT_EQ(Live(server), "01");
  Insert(2, 2);
  EXPECT_EQ(Live(server), "0123");
}

TEST_F(AttachStore, WritesUnderAnotherNameAreNotLost) {
  AttachBlobs(2);
  app("ALTER TABLE blobs RENAME TO parked; DELETE FROM parked WHERE id = 0; ALTER TABLE parked "
      "RENAME TO blobs");
  EXPECT_EQ(Live(Serve()), "1");
}

// The commands of docs/attach.md.
TEST_F(AttachStore, IsDumpedByItsOwnRoleAndRestoredWholeOrInPart) {
  app("CREATE TABLE blobs (id int, digest text)");
  Insert(0, 3);
  EXPECT_THAT(Attach("blobs", "digest").err, HasSubstr("pg_dump"));
  Insert(3, 1);
  const auto restored = [&](const Strings& selection, const std::string& name) {
    const std::string dump = folder / name;
    MustExecute(
        Strings{Postgres::Program("pg_dump"), "--format=custom", "--file", dump, db.url("app")} +
        selection);
    db("CREATE DATABASE " + name);
    const std::string url = db.url() + "?dbname=" + name;
    return std::pair(url, Execute({Postgres::Program("pg_restore"), "--clean", "--if-exists",
                                   "--dbname", url, dump}));
  };
  for (const auto& [url, outcome] :
       {restored({}, "whole"), restored({"-n", "public", "-n", "artifact_bloom"}, "named")}) {
    EXPECT_TRUE(Prints(outcome));
    Sql{url}("DELETE FROM blobs WHERE id = 0");
    EXPECT_EQ(Live(Start(url)), "123");
  }

  // Without our schema the store's rows come back, and only the triggers do not.
  const auto [url, outcome] = restored({"-n", "public"}, "part");
  EXPECT_THAT(outcome.err, HasSubstr("artifact_bloom"));
  Sql{url}("DELETE FROM blobs WHERE id = 1");
  ASSERT_TRUE(
      Prints(Program({"attach", "--table", "blobs", "--digest", "digest", "--database", url})));
  EXPECT_EQ(Live(Start(url)), "023");
}

TEST_F(AttachStore, AnOldSnapshotDoesNotMakeThePollReadFlushedRows) {
  AttachBlobs(1);
  Sql old(db.url());
  old("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_current_xact_id()");
  Insert(1, 50'000);
  Sql sql(db.url());
  sql("SELECT artifact_bloom.flush('default')");
  Insert(60'000, 1);
  Sql fresh(db.url());
  fresh(
      "BEGIN; SELECT artifact_bloom.poll(5, NULL); SELECT artifact_bloom.flush('default'); SELECT "
      "artifact_bloom.poll(5, NULL)");
  EXPECT_LT(fresh.Number(
                "SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class "
                "WHERE relnamespace = 'artifact_bloom'::regnamespace AND relname LIKE 'journal%'"),
            50);
  fresh("COMMIT");
  // Its own write is not missed either, although later transactions were flushed first.
  old(Cat("DELETE FROM blobs WHERE id = 0; COMMIT"));
  EXPECT_EQ(Live(Serve()), "123456789");
}

TEST_F(AttachStore, TheTablesStopGrowingUnderSteadyChurn) {
  AttachBlobs(2000);
  ASSERT_TRUE(Prints(Admin({"init", "--catalog", "direct"})));
  const Server& server = Serve({"--retention", "200ms"});
  const Api direct = ApiFor(server, "direct");
  Sql sql(db.url());
  std::vector<double> bytes;
  for (int round = 0; round < 16; ++round) {
    Insert(2000 * (round + 1), 2000);
    app(Cat("DELETE FROM blobs WHERE id < ", 2000 * (round + 1)));
    EXPECT_EQ(server->CountPresent(Samples("a", 2, (2000 * (round + 1)) - 1), Latest()), 1);
    for (int repeat = 0; repeat < 2; ++repeat) {
      ASSERT_TRUE(IsOk(
          direct.Update(Samples("d", 2000, 2000 * (round + 1)), Samples("d", 2000, 2000 * round))));
    }
    ASSERT_TRUE(Eventually([&] {
      return sql("SELECT (SELECT count(*) FROM artifact_bloom.digests) || ' ' || (SELECT count(*) "
                 "FROM artifact_bloom.versions) || ' ' || "
                 "(SELECT count(*) FROM artifact_bloom.no_op_digests)") == "4000 2 0";
    }));
    sql("VACUUM");  // What autovacuum would do.
    bytes.push_back(
        sql.Number("SELECT sum(pg_total_relation_size(oid)) FROM pg_class "
                   "WHERE relkind = 'r' AND relnamespace = 'artifact_bloom'::regnamespace"));
  }
  EXPECT_LT(bytes.back(), 1.25 * *std::max_element(bytes.begin(), bytes.begin() + 8));
}

}  // namespace

}  // namespace artifact_bloom
