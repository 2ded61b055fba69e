#include "tests/system/attach_fixture.h"

namespace artifact_bloom {
namespace {

using AttachJournal = Attached;

TEST_F(AttachJournal, TriggersShareNoLockSendNoNotifyAndBurnNoTransactionIds) {
  AttachBlobs(1);
  db("CREATE PUBLICATION everything FOR ALL TABLES");
  db("ALTER SYSTEM SET max_prepared_transactions = 1");
  db.Stop();
  db.Start();
  app = Sql(db.url("app"));
  Sql catalog_holder(db.url());
  catalog_holder(
      "BEGIN; SELECT FROM artifact_bloom.catalogs, artifact_bloom.attachments FOR UPDATE");
  const double first_id = app.Number("SELECT txid_current()");
  app("BEGIN; SET LOCAL lock_timeout = '5s'");
  Insert(1, 1000);
  // PostgreSQL refuses this after a NOTIFY.
  app("PREPARE TRANSACTION 'two-phase'");
  app("COMMIT PREPARED 'two-phase'");
  EXPECT_LT(app.Number("SELECT txid_current()"), first_id + 10);
  catalog_holder("COMMIT");
  // With the publication, a flush can only delete from a journal that has a replica identity.
  EXPECT_EQ(Live(Serve()), "0123456789");
  EXPECT_EQ(JournalRows(), "0");
}

TEST_F(AttachJournal, TriggersFireForReplicationAndIgnoreTheSearchPath) {
  AttachBlobs(1);
  db(Cat("SET session_replication_role = replica; INSERT INTO blobs VALUES (1, ", Hex("1"), ")"));
  app("CREATE FUNCTION public.never(integer, integer) RETURNS boolean LANGUAGE sql AS 'SELECT "
      "false';"
      "CREATE OPERATOR public.= (FUNCTION = public.never, LEFTARG = integer, RIGHTARG = integer);"
      "SET search_path = public, pg_catalog");
  Insert(2, 1);
  EXPECT_EQ(State(), "ready");
  EXPECT_EQ(Live(Serve()), "012");
}

TEST_F(AttachJournal, AFlushLeavesATransactionThatCommitsLater) {
  AttachBlobs(1);
  const Server& server = ServeWithoutPolling();
  Sql slow(db.url("app"));
  slow(Cat("BEGIN; INSERT INTO blobs VALUES (1, ", Hex("1"), ")"));
  Insert(2, 1);
  EXPECT_EQ(Live(server), "02");
  slow("COMMIT");
  EXPECT_EQ(Live(server), "012");
}

TEST_F(AttachJournal, ABusyTableIsFlushedOnceAPollOrForALatestRead) {
  AttachBlobs(1);
  const Server& server = Serve({"--poll-interval", "1h", "--max-staleness", "2h"});
  const uint64_t before = HeadVersion();
  for (int row = 1; row <= 200; ++row) Insert(row, 1);
  EXPECT_LE(HeadVersion(), before + 1);
  EXPECT_EQ(server->CountPresent(Samples("a", 201), Latest()), 201);
  EXPECT_LE(HeadVersion(), before + 2);
}

TEST_F(AttachJournal, AReadOnlyServerWaitsForAnothersFlushOrSaysUnavailable) {
  AttachBlobs(1);
  const Server& reader = Serve({"--read-only", "--max-staleness", "2s"});
  Insert(1, 1);
  EXPECT_TRUE(FailsWith(reader->Ask(Samples("a", 2), Latest()), StatusCode::kUnavailable, "flush"));
  EXPECT_TRUE(FailsWith(reader->Ask(Samples("absent", 1)), StatusCode::kUnavailable));
  EXPECT_GE(reader.Metric("attachment_journal_lag_seconds"), 2);
  Serve();
  for (int i = 2; i < 10; ++i) {
    Insert(i, 1);
    EXPECT_EQ(Live(reader), std::string("0123456789").substr(0, i + 1));
  }
}

TEST_F(AttachJournal, EveryChangeThatBypassesTheTriggersIsCaughtAndRepaired) {
  app("CREATE TABLE blobs (id int, digest text) PARTITION BY RANGE (id);"
      "CREATE TABLE low PARTITION OF blobs FOR VALUES FROM (0) TO (3);"
      "CREATE TABLE high PARTITION OF blobs FOR VALUES FROM (3) TO (6); CREATE TABLE extra (LIKE "
      "blobs)");
  Insert(0, 6);
  Insert(6, 2, "extra");
  ASSERT_TRUE(Prints(Attach("blobs", "digest")));
  const Server& reader = Serve({"--read-only"});
  const Server& maintainer = ServeWithoutPolling();
  for (const auto& [change, expected] : std::vector<std::pair<std::string, std::string>>{
           {"TRUNCATE low", "345"},
           {"ALTER TABLE blobs ATTACH PARTITION extra FOR VALUES FROM (6) TO (9)", "34567"},
           {"ALTER TABLE blobs DETACH PARTITION high", "67"},
           {"ALTER TABLE blobs ATTACH PARTITION high FOR VALUES FROM (3) TO (6)", "34567"},
           {"ALTER TABLE blobs DETACH PARTITION high; DELETE FROM high WHERE id = 3;"
            "ALTER TABLE blobs ATTACH PARTITION high FOR VALUES FROM (3) TO (6)",
            "4567"},
           {"TRUNCATE extra", "45"},
           {"ALTER TABLE blobs ALTER digest TYPE varchar(80) USING " + Hex("id - 4"), "01"},
           {Cat("DO $$ DECLARE t name := (SELECT tgname FROM pg_trigger WHERE tgrelid = "
                "'high'::regclass AND tgname ~ 'rows');"
                "BEGIN EXECUTE 'ALTER TABLE high DISABLE TRIGGER ' || t; DELETE FROM high WHERE id "
                "= 4;"
                "EXECUTE 'ALTER TABLE high ENABLE ALWAYS TRIGGER ' || t; END $$"),
            "1"},
           {"DROP TABLE high", ""}}) {
    SCOPED_TRACE(change);
    app(change);
    EXPECT_TRUE(
        FailsWith(reader->Ask(Samples("a", 1), Latest()), StatusCode::kUnavailable, "dirty"));
    EXPECT_TRUE(FailsWith(reader->Ask(Samples("absent", 1)), StatusCode::kUnavailable, "dirty"));
    EXPECT_EQ(reader.Metric("attachment_dirty"), 1);
    EXPECT_EQ(Live(maintainer), expected);
    EXPECT_EQ(Live(reader), expected);
  }
}

TEST_F(AttachJournal, ARewriteOrAnUnrelatedColumnCostsNoDowntime) {
  AttachBlobs(3);
  for (const char* change :
       {"VACUUM FULL blobs", "ALTER TABLE blobs ADD salt float DEFAULT random()",
        "ALTER TABLE blobs DROP note", "CREATE INDEX ON blobs (digest)", "ANALYZE blobs"}) {
    app(change);
    EXPECT_EQ(State(), "ready") << change;
  }
  Insert(3, 1);
  EXPECT_EQ(Live(Serve()), "0123");
}

TEST_F(AttachJournal, StatusSaysWhatBlocksARepair) {
  AttachBlobs(3);
  const Server& server = Serve();
  for (const char* change :
       {"ALTER TABLE blobs DISABLE TRIGGER USER; DELETE FROM blobs WHERE id = 0",
        "CREATE TABLE new AS TABLE blobs; ALTER TABLE blobs RENAME TO old; ALTER TABLE new RENAME "
        "TO blobs"}) {
    app(change);
    EXPECT_TRUE(FailsWith(server->Ask(Samples("a", 1), Latest()), StatusCode::kUnavailable,
                          "run attach again"));
    EXPECT_TRUE(Prints(server.Cli({"status"}), "run attach again"));
    ASSERT_TRUE(Prints(Attach("blobs", "digest")));
    EXPECT_EQ(Live(server), "12");
  }
  app("DELETE FROM old");
  EXPECT_EQ(Live(server), "12");
}

TEST_F(AttachJournal, AFailingExpressionMarksItDirtyAndTheWriteSucceeds) {
  app("CREATE FUNCTION picky(id int) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS "
      "$$BEGIN IF id = 2 THEN RAISE 'two is odd'; END IF; RETURN 10 / (id - 1) <> 0; END$$;"
      "CREATE TABLE blobs (id int, digest text)");
  Insert(0, 1);
  ASSERT_TRUE(Prints(Attach("blobs", "digest", {"--where", "picky(id)"})));
  const Server& server = Serve();
  Insert(1, 1);
  EXPECT_EQ(Live(server), "0");
  EXPECT_EQ(server.Metric("attachment_skipped_rows"), 1);
  Insert(2, 2);
  EXPECT_TRUE(FailsWith(server->Ask(Samples("a", 1), Latest()), StatusCode::kUnavailable, "dirty"));
  EXPECT_TRUE(
      Eventually([&] { return server->GetStatus().value().problem().contains("two is odd"); }));
  app("DELETE FROM blobs WHERE id = 2");
  EXPECT_EQ(Live(server), "03");

  app("ALTER TABLE blobs RENAME digest TO checksum");
  Insert(4, 1);
  EXPECT_TRUE(Eventually(
      [&] { return server->GetStatus().value().problem().contains("run attach again"); }));
}

TEST_F(AttachJournal, SurvivesADumpAndRestore) {
  AttachBlobs(3);
  Insert(3, 1);
  const Postgres other;
  other("CREATE ROLE app");
  other.Restore(db.Dump());
  other("DELETE FROM blobs WHERE id = 0");
  Server& server = Start(other.url());
  EXPECT_EQ(Live(server), "123");
  server.Stop();
}

}  // namespace

}  // namespace artifact_bloom
