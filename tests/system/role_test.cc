#include "tests/system/attach_fixture.h"

namespace artifact_bloom {
namespace {

class Roles : public Attached {
 public:
  Roles() {
    db("CREATE ROLE r LOGIN; CREATE ROLE w LOGIN; CREATE ROLE m LOGIN");
    EXPECT_TRUE(Prints(Admin({"init", "--reader", "r", "--writer", "w", "--maintainer", "m"})));
  }
};

TEST_F(Roles, AReaderServesAndAWriterWritesOnlyThroughTheFunctions) {
  const Server& reader = Start(db.url("r"), {"--read-only"});
  ASSERT_TRUE(IsOk(Start(db.url("w"))->Update(Samples("a", 2))));
  EXPECT_TRUE(Prints(servers.back().Cli({"replace", Sample("a").Hex(), Sample("a", 2).Hex()})));
  reader.AwaitFilter();
  EXPECT_EQ(Live(reader), "02");
  EXPECT_TRUE(
      FailsWith(reader->Update(Samples("b", 1)), StatusCode::kFailedPrecondition, "--read-only"));
  EXPECT_TRUE(FailsWith(Start(db.url("r"))->Update(Samples("b", 1)),
                        StatusCode::kFailedPrecondition, "permission denied"));
  for (const char* statement :
       {"DELETE FROM artifact_bloom.digests", "SELECT artifact_bloom.prune('0s')",
        "SELECT artifact_bloom.create_catalog('mine')"}) {
    EXPECT_TRUE(FailsWith(Sql(db.url("w")).Try(statement), StatusCode::kFailedPrecondition,
                          "permission denied"));
  }
  EXPECT_TRUE(Refuses(Admin({"init", "--reader", "nobody-at-all"}), "CREATE ROLE"));
}

TEST_F(Roles, OnlyAMaintainerCreatesAndDrops) {
  const Server& writer = Start(db.url("w"));
  const Server& maintainer = Start(db.url("m"));
  for (const char* verb : {"create", "drop"}) {
    EXPECT_TRUE(Refuses(writer.Cli({"catalog", verb, "new"}), "permission denied"));
    EXPECT_TRUE(Prints(maintainer.Cli({"catalog", verb, "new"})));
  }
  Add("a");
  const Server& reader = Start(db.url("r"), {"--read-only"});
  EXPECT_TRUE(Refuses(reader.Cli({"catalog", "create", "new"}), "--read-only"));
  EXPECT_TRUE(Prints(reader.Cli({"export"}), Sample("a").Text()));
  EXPECT_TRUE(Prints(reader.Cli({"changes", "--since", "0"}), Sample("a").Text()));
}

TEST_F(Roles, AMaintainerRepairsWithoutRightsOnTheTableOrDdl) {
  AttachBlobs(3);
  const Server& server = Start(db.url("m"));
  app("TRUNCATE blobs");
  Insert(4, 2);
  db("CREATE FUNCTION no_ddl() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'DDL'; "
     "END$$;"
     "CREATE EVENT TRIGGER no_ddl ON ddl_command_start EXECUTE FUNCTION no_ddl()");
  app("DELETE FROM blobs WHERE id = 5");
  db("INSERT INTO artifact_bloom.journal VALUES (0, 0, 'default', NULL)");
  EXPECT_EQ(Live(server), "4");
  EXPECT_EQ(Live(Start(db.url("r"), {"--read-only"})), "4");
}

TEST_F(Roles, PublicCanExecuteNothingThatWrites) {
  AttachBlobs(1);
  const std::string for_public =
      "SELECT string_agg(proname, ' ') FROM pg_proc WHERE pronamespace = "
      "'artifact_bloom'::regnamespace "
      "AND has_function_privilege('public', oid, 'EXECUTE') AND ";
  EXPECT_EQ(
      db(for_public + "(prosecdef OR provolatile = 'v') AND prorettype <> 'trigger'::regtype"), "");
  // The trigger function cannot be called, and does nothing on another table.
  Sql(db.url("r"))(
      Cat("CREATE TEMP TABLE blobs (digest text); CREATE TRIGGER forged AFTER INSERT OR TRUNCATE "
          "ON blobs EXECUTE FUNCTION artifact_bloom.",
          db("SELECT artifact_bloom.generated_name('journal', 'default')"),
          "(); CREATE TRIGGER forged_rows AFTER INSERT ON blobs FOR EACH ROW EXECUTE FUNCTION "
          "artifact_bloom.",
          db("SELECT artifact_bloom.generated_name('journal', 'default')"),
          "(); INSERT INTO blobs VALUES (", Hex("5"), "); TRUNCATE blobs"));
  EXPECT_EQ(JournalRows(), "0");
  EXPECT_THAT(db(for_public + "true"), HasSubstr("digest"));
}

}  // namespace

}  // namespace artifact_bloom
