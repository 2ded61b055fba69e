#include "tests/system/attach_fixture.h"

// The recipes of docs/attach.md, each on a table of its shape.
namespace artifact_bloom {
namespace {

using AttachShapes = Attached;

TEST_F(AttachShapes, Harbor) {
  app("CREATE TABLE blob (id int PRIMARY KEY, digest varchar(255) UNIQUE NOT NULL, status "
      "varchar(255), version bigint)");
  app(Cat("INSERT INTO blob SELECT i, 'sha256:' || ", Hex("i"),
          ", (ARRAY[NULL, 'none', 'delete', 'deleting', 'deletefailed'])[i + 1], 0 FROM "
          "generate_series(0, 4) i"));
  ASSERT_TRUE(Prints(
      Attach("blob", "digest", {"--where", "coalesce(status, 'none') in ('none', 'delete')"}),
      "3 digests"));
  app("UPDATE blob SET version = version + 1; UPDATE blob SET status = 'none' WHERE id < 3");
  EXPECT_EQ(JournalRows(), "0");
  const Server& server = Serve();
  EXPECT_EQ(Live(server), "012");
  app("UPDATE blob SET status = CASE id WHEN 2 THEN 'deleting' ELSE 'none' END WHERE id IN (2, 4)");
  EXPECT_EQ(Live(server), "014");
  EXPECT_TRUE(
      FailsWith(server->Update(Samples("x", 1)), StatusCode::kFailedPrecondition, "attached"));
  EXPECT_TRUE(Refuses(server.Cli({"add", Sample("x").Hex()}), "attached"));
}

TEST_F(AttachShapes, GitLabRegistry) {
  app("CREATE TABLE blobs (digest bytea PRIMARY KEY) PARTITION BY HASH (digest); CREATE SCHEMA "
      "partitions");
  for (int i = 0; i < 64; ++i) {
    app(Cat("CREATE TABLE partitions.blobs_p_", i,
            " PARTITION OF blobs FOR VALUES WITH (MODULUS 64, REMAINDER ", i, ")"));
  }
  app(Cat("INSERT INTO blobs SELECT '\\x01' || ", SqlSample("a"), " FROM generate_series(0, 2) i"));
  app(Cat("INSERT INTO blobs SELECT '\\x02' || ", SqlSample("a"),
          " || sha256('') FROM generate_series(3, 4) i"));
  ASSERT_TRUE(
      Prints(Attach("blobs", "substring(digest from 2)", {"--where", "get_byte(digest, 0) = 1"})));
  const Server& server = Serve();
  EXPECT_EQ(Live(server), "012");
  const std::string value = Cat("'\\x01", Sample("a", 1).Hex(), "'");
  const std::string partition = app("SELECT tableoid::regclass FROM blobs WHERE digest = " + value);
  app(Cat("DELETE FROM ", partition, " WHERE digest = ", value));
  EXPECT_EQ(Live(server), "02");
  app(Cat("INSERT INTO ", partition, " VALUES (", value, ")"));
  EXPECT_EQ(Live(server), "012");
}

TEST_F(AttachShapes, PulpAndGiteaLfs) {
  app("CREATE TABLE lfs_meta_object (id int, oid varchar(255) NOT NULL)");
  for (int copy = 0; copy < 3; ++copy) Insert(0, 3 - copy, "lfs_meta_object");
  ASSERT_TRUE(Prints(Attach("lfs_meta_object", "oid")));
  const Server& server = Serve();
  for (const char* expected : {"01", "0", ""}) {
    app("DELETE FROM lfs_meta_object WHERE ctid IN (SELECT min(ctid) FROM lfs_meta_object GROUP BY "
        "id)");
    EXPECT_EQ(Live(server), expected);
  }
}

TEST_F(AttachShapes, Quay) {
  app("CREATE TABLE imagestorage (content_checksum varchar(255))");
  const std::string rows =
      Cat("INSERT INTO imagestorage VALUES (NULL), (''), ('sha512:' || repeat('a', 128)), "
          "('tarsum.v1+sha256:' || ",
          Hex("3"), "), ('sha256:' || repeat('z', 64)), ('sha256:' || ", Hex("0"),
          "), (upper('sha256:' || ", Hex("1"), "))");
  app(rows);
  ASSERT_TRUE(
      Prints(Attach("imagestorage", "content_checksum"), "2 digests at version 1, 5 rows skipped"));
  const Server& server = Serve();
  app(rows);
  EXPECT_EQ(Live(server), "01");
  EXPECT_EQ(server.Metric("attachment_skipped_rows"), 10);
  EXPECT_TRUE(
      Prints(Admin({"reconcile"}),
             "0 missing, 0 surplus; catalog default has 2 digests at version 1, 10 rows skipped"));
  app("DELETE FROM imagestorage");
  EXPECT_EQ(Live(server), "");
  EXPECT_EQ(server.Metric("attachment_skipped_rows"), 0);
}

TEST_F(AttachShapes, AnyRelation) {
  app("CREATE TABLE blocks (blocker text, blocked text); INSERT INTO blocks VALUES ('x', 'y'), "
      "(NULL, 'y')");
  ASSERT_TRUE(Prints(Attach("blocks", "artifact_bloom.key(blocker, blocked)"), "1 digests"));
  const Server& server = Serve();
  EXPECT_TRUE(Prints(server.Cli({"check", "--key", "x", "y"}), "present"));
  EXPECT_TRUE(Prints(server.Cli({"check", "--key", "y", "x"}), "absent", 1));
  app("INSERT INTO blocks VALUES ('y', 'x')");
  EXPECT_TRUE(Prints(server.Cli({"check", "--key", "y", "x"}), "present"));
}

TEST_F(AttachShapes, QuotedAndQualifiedNames) {
  const std::string table = R"("My $$ App"."Bl'o""b%s")";
  app(Cat(R"(CREATE SCHEMA "My $$ App"; CREATE TABLE )", table,
          R"( ("select" int, "Di gest" text))"));
  Insert(0, 3, table);
  ASSERT_TRUE(Prints(Attach(table, R"("Di gest")", {"--where", R"("select" % 2 = 0 -- even)"})));
  Insert(3, 2, table);
  EXPECT_EQ(Live(Serve()), "024");
  EXPECT_TRUE(Prints(Admin({"detach"})));
}

}  // namespace

}  // namespace artifact_bloom
