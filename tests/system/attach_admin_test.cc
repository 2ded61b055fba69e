#include "tests/system/attach_fixture.h"

namespace artifact_bloom {
namespace {

using AttachAdmin = Attached;

TEST_F(AttachAdmin, RefusesWithTheReasonAndLeavesNothing) {
  app("CREATE TABLE blobs (id int, digest text, seen timestamptz); CREATE UNLOGGED TABLE "
      "added_then_removed "
      "(digest text);"
      "CREATE TABLE parent (digest text); CREATE TABLE child () INHERITS (parent); CREATE VIEW "
      "seen AS TABLE blobs");
  Insert(0, 3);
  const std::string before = db("SELECT count(*) FROM pg_proc");
  for (const auto& [table, digest, where, reason] : std::vector<std::array<std::string, 4>>{
           {"blobs", "digest", "seen > now()", "not immutable"},
           {"blobs", "digest || random()", "true", "not immutable"},
           {"blobs", "digest", "id IN (SELECT id FROM blobs)", "beyond the row"},
           {"blobs", "max(digest)", "true", "aggregate"},
           {"blobs", "id", "true", "it gives integer"},
           {"blobs", "nothing", "true", "does not exist"},
           {"blobs", "digest) FROM blobs), NULL)); DROP TABLE blobs; SELECT (((SELECT (1", "true",
            "--digest is refused"},
           {"blobs", "md5(digest)", "true", "skip every row"},
           {"blobs", "decode(digest || 'z', 'hex')", "true", "skip every row"},
           {"added_then_removed", "digest", "true", "unlogged"},
           {"parent", "digest", "true", "inheritance"},
           {"child", "digest", "true", "inheritance"},
           {"seen", "digest", "true", "not an ordinary"},
           {"nowhere", "digest", "true", "no table"}}) {
    EXPECT_TRUE(Refuses(Attach(table, digest, {"--where", where}), reason));
  }
  Add("own");
  EXPECT_TRUE(Refuses(Attach("blobs", "digest"), "digests of its own"));
  EXPECT_EQ(db("SELECT count(*) FROM pg_proc"), before);
}

TEST_F(AttachAdmin, PrintedScriptsDoWhatTheCommandsDo) {
  db("DROP SCHEMA artifact_bloom CASCADE");
  app("CREATE TABLE blobs (id int, digest text)");
  Insert(0, 3);
  const std::string attach = Attach("blobs", "digest", {"--print-sql"}).out;
  EXPECT_EQ(db("SELECT to_regnamespace('artifact_bloom') IS NULL"), "t");
  db.Restore(attach);
  db.Restore(Program({"init", "--print-sql", "--catalog", "second"}).out);
  EXPECT_EQ(db("SELECT count(*) FROM artifact_bloom.catalogs"), "2");

  const Server& read_only = Start(db.url(), {"--read-only"});
  EXPECT_TRUE(FailsWith(read_only->Ask(Samples("a", 1)), StatusCode::kUnavailable, "filling"));
  EXPECT_TRUE(Prints(read_only.Cli({"status"}), "may not reconcile"));
  EXPECT_EQ(read_only.Metric("attachment_filling"), 1);
  EXPECT_EQ(Live(Start(db.url())), "012");

  const std::string detach = Admin({"detach", "--print-sql"}).out;
  EXPECT_EQ(State(), "ready");
  db.Restore(detach);
  EXPECT_EQ(State(), "");
}

TEST_F(AttachAdmin, DetachRemovesAllThatAttachMade) {
  const std::string objects =
      "SELECT (SELECT count(*) FROM pg_proc) || ' ' || (SELECT count(*) FROM pg_trigger)";
  const std::string before = db(objects);
  AttachBlobs(2);
  Insert(2, 1);
  ASSERT_TRUE(Prints(Admin({"detach"})));
  EXPECT_EQ(db(objects), before);
  Insert(3, 1);
  const Server& server = Serve();
  EXPECT_EQ(Live(server), "012");
  EXPECT_TRUE(Refuses(Admin({"detach"}), "not attached"));
  ASSERT_TRUE(Prints(Attach("blobs", "digest", {"--where", "id > 0"})));
  EXPECT_EQ(Live(server), "123");
}

TEST_F(AttachAdmin, NeverQueuesTheApplicationBehindAnIdleTransaction) {
  app("CREATE TABLE blobs (id int, digest text); SET lock_timeout = '10s'");
  Sql idle(db.url("app"));
  for (const Strings& command :
       {Strings{"attach", "--table", "blobs", "--digest", "digest"}, Strings{"detach"}}) {
    idle("BEGIN; DELETE FROM blobs WHERE false");
    EXPECT_TRUE(Refuses(Admin(command + Strings{"--lock-wait", "100ms"}), "stayed locked"));
    auto waiting = std::async(std::launch::async, [&] { return Admin(command); });
    ASSERT_TRUE(SessionAppears("wait_event_type = 'Lock'"));
    EXPECT_NO_THROW(Insert(0, 1));
    idle("COMMIT");
    EXPECT_TRUE(Prints(waiting.get()));
  }
}

TEST_F(AttachAdmin, UnderWriteLoadLosesNothing) {
  app("CREATE TABLE blobs (id int PRIMARY KEY, digest text)");
  Insert(0, 20'000);
  const Server& server = Serve();
  {
    std::list<Loop> writers;
    for (uint64_t writer = 0; writer < 3; ++writer) {
      writers.emplace_back([writer, sql = std::make_shared<Sql>(db.url("app"))](uint64_t step) {
        const std::string id = Cat(20'000 + (3 * step) + writer);
        (*sql)(Cat("INSERT INTO blobs VALUES (", id, ", ", Hex(id),
                   "); DELETE FROM blobs WHERE id = ", (6 * step) + writer));
        std::this_thread::sleep_for(1ms);
      });
    }
    writers.front().AwaitSteps(20);
    ASSERT_TRUE(Prints(Attach("blobs", "digest")));
    writers.front().AwaitSteps(20);
  }
  EXPECT_EQ(server->CountPresent(Samples("a", 100'000), Latest()),
            app.Number("SELECT count(*) FROM blobs"));
  EXPECT_TRUE(Prints(Admin({"reconcile"}), "0 missing, 0 surplus"));
}

TEST_F(AttachAdmin, TwoReconcilesAtOnceRepairDriftOnce) {
  AttachBlobs(3);
  app("DELETE FROM blobs WHERE id = 0");
  Insert(3, 2);
  db("DELETE FROM artifact_bloom.journal");
  Sql first(db.url());
  EXPECT_EQ(
      first("BEGIN; SELECT missing || ' ' || surplus FROM artifact_bloom.reconcile('default')"),
      "2 1");
  auto second = std::async(std::launch::async, [&] { return Admin({"reconcile"}); });
  ASSERT_TRUE(SessionAppears("wait_event = 'advisory'"));
  first("COMMIT");
  EXPECT_TRUE(Prints(second.get(), "0 missing, 0 surplus"));
  app("DELETE FROM blobs WHERE id = 3");
  EXPECT_EQ(Live(Serve()), "124");
}

TEST_F(AttachAdmin, RowSecurityNeverHidesRows) {
  db("CREATE ROLE admin LOGIN IN ROLE app; DROP SCHEMA artifact_bloom CASCADE");
  app("CREATE TABLE blobs (id int, digest text)");
  Insert(0, 3);
  ASSERT_TRUE(Prints(Program(
      {"attach", "--table", "blobs", "--digest", "digest", "--database", db.url("admin")})));
  app("ALTER TABLE blobs ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY");
  EXPECT_TRUE(Refuses(Admin({"reconcile"}), "BYPASSRLS"));
  db("ALTER ROLE admin BYPASSRLS");
  EXPECT_TRUE(Prints(Admin({"reconcile"}), "0 missing, 0 surplus; catalog default has 3 digests"));
}

TEST_F(AttachAdmin, ReconcileGivesWayToWaitingDdl) {
  // The comparison stops at its first row for as long as the gate is held.
  app("CREATE FUNCTION gated(digest text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS "
      "'BEGIN PERFORM pg_advisory_xact_lock_shared(7); RETURN digest; END'; CREATE TABLE blobs (id "
      "int, digest text)");
  Insert(0, 10'000);
  ASSERT_TRUE(Prints(Attach("blobs", "gated(digest)")));
  db("ALTER FUNCTION artifact_bloom.compare_table SET lock_timeout = 0");
  Sql gate(db.url());
  gate("BEGIN; SELECT pg_advisory_xact_lock(7)");
  auto reconciled = std::async(std::launch::async, [&] { return Admin({"reconcile"}); });
  ASSERT_TRUE(SessionAppears("wait_event = 'advisory'"));
  auto altered =
      std::async(std::launch::async, [&] { return app.Try("ALTER TABLE blobs ADD size int"); });
  ASSERT_TRUE(SessionAppears("wait_event = 'relation'"));
  gate("COMMIT");
  EXPECT_TRUE(IsOk(altered.get()));
  const Outcome outcome = reconciled.get();
  EXPECT_TRUE(Prints(outcome, "0 missing"));
  EXPECT_THAT(outcome.err, HasSubstr("gave way"));
}

}  // namespace

}  // namespace artifact_bloom
