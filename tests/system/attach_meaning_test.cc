#include "tests/system/attach_fixture.h"

// Whatever changes the meaning of an attachment's expressions must make its catalog dirty.

namespace artifact_bloom {
namespace {

class AttachMeaning : public Attached {
 public:
  // Rows 0 and 2 are live, and 1 and 3 deleting.
  void CreateWithEnum() {
    app("CREATE TYPE state AS ENUM ('live', 'deleting'); CREATE TABLE blobs (id int, digest text, "
        "state state DEFAULT 'live')");
    Insert(0, 4);
    app("UPDATE blobs SET state = 'deleting' WHERE id % 2 = 1");
  }
  static bool HasProblem(const Server& server, std::string_view text) {
    return Eventually([&] { return server->GetStatus().value().problem().contains(text); });
  }
};

TEST_F(AttachMeaning, ARenamedLabelIsDirtyUntilTheExpressionResolvesAgain) {
  CreateWithEnum();
  ASSERT_TRUE(Prints(Attach("blobs", "digest", {"--where", "state <> 'deleting'"})));
  const Server& server = Serve();
  app("ALTER TYPE state RENAME VALUE 'deleting' TO 'doomed'");
  EXPECT_TRUE(FailsWith(server->Ask(Pick("0"), Latest()), StatusCode::kUnavailable, "dirty"));
  app("DELETE FROM blobs WHERE id = 0");
  Insert(4, 1);
  EXPECT_TRUE(HasProblem(server, "no longer fit"));
  EXPECT_TRUE(Refuses(Admin({"reconcile"}), "no longer fit"));
  EXPECT_EQ(db("SELECT live_count FROM artifact_bloom.catalogs"), "2");
  EXPECT_THAT(server.log(), HasSubstr("is dirty, and cannot be read: a type, function"));
  const std::string status = server.Cli({"status"}).out;
  for (const char* line : {"--digest        digest", "--where         state <> 'deleting'",
                           "dirty because   a type"}) {
    EXPECT_THAT(status, HasSubstr(line));
  }

  // The label now means the opposite, also to the session that wrote before.
  app("ALTER TYPE state RENAME VALUE 'live' TO 'deleting'");
  EXPECT_EQ(Live(server), "13");
  Insert(5, 1);
  app("UPDATE blobs SET state = 'doomed' WHERE id = 4");
  EXPECT_EQ(Live(server), "134");
}

TEST_F(AttachMeaning, EveryKindOfDefinitionIsWatchedHoweverIndirect) {
  app("CREATE FUNCTION inner_rule(n int) RETURNS boolean LANGUAGE sql IMMUTABLE AS 'SELECT n < 3';"
      "CREATE FUNCTION is_less(a int, b int) RETURNS boolean LANGUAGE sql IMMUTABLE AS 'SELECT a < "
      "b';"
      "CREATE OPERATOR <<< (FUNCTION = is_less, LEFTARG = int, RIGHTARG = int);"
      "CREATE DOMAIN small AS int CHECK (VALUE < 100); CREATE COLLATION own FROM \"C\";"
      "CREATE TYPE pair AS (n int);"
      "CREATE FUNCTION first_of(p pair) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT p.n';"
      "CREATE CAST (pair AS int) WITH FUNCTION first_of(pair);"
      "CREATE FUNCTION rule(n int) RETURNS boolean LANGUAGE plpgsql IMMUTABLE AS $$BEGIN RETURN "
      "public.inner_rule("
      "  ROW(n)::public.pair::int) AND n::public.small OPERATOR(public.<<<) 50; END$$;"
      "CREATE TABLE blobs (id int, digest text COLLATE own)");
  Insert(0, 6);
  ASSERT_TRUE(Prints(Attach("blobs", "digest", {"--where", "rule(id)"})));
  const Server& server = ServeWithoutPolling();
  for (const auto& [change, expected] : std::vector<std::pair<std::string, std::string>>{
           {"CREATE OR REPLACE FUNCTION inner_rule(n int) RETURNS boolean LANGUAGE sql IMMUTABLE "
            "AS 'SELECT n < 5'",
            "01234"},
           {"CREATE OR REPLACE FUNCTION is_less(a int, b int) RETURNS boolean LANGUAGE sql "
            "IMMUTABLE AS 'SELECT a > 0'",
            "1234"},
           {"CREATE OR REPLACE FUNCTION first_of(p pair) RETURNS int LANGUAGE sql IMMUTABLE AS "
            "'SELECT p.n + 1'",
            "123"},
           {"CREATE FUNCTION twice(p pair) RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT p.n * 2';"
            "DROP CAST (pair AS int); CREATE CAST (pair AS int) WITH FUNCTION twice(pair)",
            "12"},
           {"DROP OPERATOR <<< (int, int); CREATE OPERATOR <<< (FUNCTION = int4lt, LEFTARG = int, "
            "RIGHTARG = int)",
            "012"},
           {"ALTER DOMAIN small ADD CHECK (VALUE > -5)", "012"},
           {"ALTER COLLATION own RENAME TO mine", "012"}}) {
    SCOPED_TRACE(change);
    app(change);
    EXPECT_EQ(State(), "dirty");
    EXPECT_EQ(Live(server), expected);
  }
  app("CREATE FUNCTION unrelated() RETURNS int LANGUAGE sql AS 'SELECT 1'; CREATE TYPE other AS "
      "ENUM ('x');"
      "ALTER TYPE other ADD VALUE 'y'");
  ASSERT_TRUE(Prints(Admin({"init"})));
  EXPECT_EQ(State(), "ready");
}

TEST_F(AttachMeaning, AReconcileThatWouldSkipEveryRowLeavesItDirty) {
  app("CREATE FUNCTION cleaned(digest text) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT "
      "digest'; CREATE TABLE blobs (id int, digest text)");
  Insert(0, 3);
  ASSERT_TRUE(Prints(Attach("blobs", "cleaned(digest)")));
  const Server& server = Serve();
  for (const char* body : {"md5(digest)", "digest::int::text"}) {
    app(
        Cat("CREATE OR REPLACE FUNCTION cleaned(digest text) RETURNS text LANGUAGE sql IMMUTABLE "
            "AS 'SELECT ",
            body, "'"));
    EXPECT_TRUE(Refuses(Admin({"reconcile"}), "skip every row"));
    EXPECT_TRUE(FailsWith(server->Ask(Pick("0"), Latest()), StatusCode::kUnavailable, "dirty"));
    EXPECT_EQ(db("SELECT live_count FROM artifact_bloom.catalogs"), "3");
  }
}

TEST_F(AttachMeaning, AnAuditFindsWhatNoFingerprintCould) {
  // The function is not as immutable as it says.
  app("CREATE TABLE setting AS SELECT 0 AS least; CREATE FUNCTION counts(id int) RETURNS boolean "
      "LANGUAGE plpgsql IMMUTABLE AS "
      "'BEGIN RETURN id >= (SELECT s.least FROM public.setting s); END'; CREATE TABLE blobs (id "
      "int, digest text)");
  Insert(0, 4);
  ASSERT_TRUE(Prints(Attach("blobs", "digest", {"--where", "counts(id)"})));
  const Server& server = Serve({"--audit-interval", "100ms"});
  ASSERT_TRUE(Reaches(server, "attachment_audit_row_count_total", 4));
  EXPECT_EQ(server.Metric("attachment_audit_mismatch_count_total"), 0);
  app("UPDATE setting SET least = 2");
  ASSERT_TRUE(Reaches(server, "attachment_audit_mismatch_count_total", 2));
  EXPECT_EQ(Live(server), "23");
  EXPECT_THAT(server.log(), HasSubstr("an audit found 2 digests"));
}

TEST_F(AttachMeaning, AnAuditOfALargeTableTakesASample) {
  AttachBlobs(40'000);
  const std::string audit = "SELECT sampled BETWEEN 1 AND 10000 AND mismatches ";
  EXPECT_EQ(db(audit + "= 0 FROM artifact_bloom.audit('default')"), "t");
  app("UPDATE blobs SET digest = reverse(digest)");
  db("TRUNCATE artifact_bloom.journal");
  EXPECT_EQ(db(audit + "= sampled FROM artifact_bloom.audit('default')"), "t");
  EXPECT_EQ(State(), "dirty");
}

TEST_F(AttachMeaning, AGeneratedColumnIsFollowedIfStoredAndRefusedIfVirtual) {
  app("CREATE TABLE blobs (id int, hex text, digest text GENERATED ALWAYS AS ('sha256:' || hex) "
      "STORED)");
  ASSERT_TRUE(Prints(Attach("blobs", "digest")));
  Insert(0, 2);
  const Server& server = Serve();
  EXPECT_EQ(Live(server), "01");
  const StatusOr<std::string> made = app.Try(
      "ALTER TABLE blobs DROP digest, ADD digest text GENERATED ALWAYS AS ('sha256:' || hex)");
  // Before 18, there are no virtual columns.
  ASSERT_EQ(made.ok(), app.Number("SHOW server_version_num") >= 180'000) << made.status();
  if (!made.ok()) return;
  EXPECT_TRUE(FailsWith(server->Ask(Pick("0"), Latest()), StatusCode::kUnavailable,
                        "virtual generated column"));
  EXPECT_TRUE(Refuses(Admin({"attach", "--repair"}), "virtual generated column"));
  ASSERT_TRUE(Prints(Attach("blobs", "'sha256:' || hex")));
  Insert(2, 1);
  EXPECT_EQ(Live(server), "012");
}

TEST_F(AttachMeaning, AReadAtAVersionFailsIfItsOwnSyncFindsTheCatalogDirty) {
  AttachBlobs(1);
  const Server& server = ServeWithoutPolling({"--read-only"});
  Insert(1, 1);
  db("SELECT artifact_bloom.flush('default')");
  app("TRUNCATE blobs");
  EXPECT_TRUE(FailsWith(server->Ask(Pick("1"), AtLeast(2)), StatusCode::kUnavailable, "dirty"));
}

TEST_F(AttachMeaning, RepairAttachesAgainFromTheStoredExpressions) {
  EXPECT_TRUE(Refuses(Admin({"attach", "--repair"}), "not attached"));
  CreateWithEnum();
  ASSERT_TRUE(Prints(Attach("blobs", "digest", {"--where", "state <> 'deleting'"})));
  app("CREATE TYPE newer AS ENUM ('live', 'deleting'); ALTER TABLE blobs ALTER state DROP DEFAULT, "
      "ALTER state TYPE newer USING state::text::newer;"
      "DROP TYPE state; ALTER TABLE blobs DISABLE TRIGGER USER; DELETE FROM blobs WHERE id = 0");
  EXPECT_TRUE(Prints(Admin({"attach", "--repair"}), "1 digests"));
  EXPECT_EQ(Live(Serve()), "2");
}

}  // namespace

}  // namespace artifact_bloom
