#include "tests/system/attach_fixture.h"

// The recipes of docs/attach.md, each on a table of its shape.
namespace artifact_bloom {
namespace {

using AttachShapes = Attached;

TEST_F(AttachShapes, Harbor) {
  app("CREATE TABLE blob (id int PRIMARY KEY, digest varchar(255) UNIQUE NOT NULL, status "
      "varchar(255), "
      "content_type varchar(1024) NOT NULL DEFAULT 'application/octet-stream', version bigint)");
  app(Cat("INSERT INTO blob SELECT i, 'sha256:' || ", Hex("i"),
          ", (ARRAY[NULL, 'none', 'delete', 'deleting', 'deletefailed', 'none', 'none'])[i + 1] "
          "FROM generate_series(0, 6) i;"
          "UPDATE blob SET content_type = "
          "'application/vnd.docker.image.rootfs.foreign.diff.tar.gzip' WHERE id = 5;"
          "UPDATE blob SET content_type = "
          "'application/vnd.oci.image.layer.nondistributable.v1.tar' WHERE id = 6"));
  ASSERT_TRUE(Prints(
      Attach("blob", "digest",
             {"--where",
              "coalesce(status, 'none') = 'none' and content_type !~ 'foreign|nondistributable'"}),
      "2 digests"));
  app("UPDATE blob SET version = 1; UPDATE blob SET status = 'none' WHERE id < 2");
  EXPECT_EQ(JournalRows(), "0");
  const Server& server = Serve();
  EXPECT_EQ(Live(server), "01");
  app("UPDATE blob SET status = CASE id WHEN 1 THEN 'delete' ELSE 'none' END WHERE id IN (1, 4)");
  EXPECT_EQ(Live(server), "04");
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

TEST_F(AttachShapes, ScopedByRepositoryOrDomain) {
  const std::string domain = "0193e1a4-0000-7000-8000-000000000001";
  app(Cat("CREATE TABLE repository_blobs AS SELECT 7::bigint AS repository_id, '\\x01",
          Sample("a").Hex(),
          "'::bytea AS blob_digest;"
          "CREATE TABLE core_artifact AS SELECT '",
          domain, "'::uuid AS pulp_domain_id, ", Hex("0"), "::varchar(64) AS sha256"));
  ASSERT_TRUE(Prints(Attach(
      "repository_blobs",
      "artifact_bloom.key(repository_id::text, encode(substring(blob_digest from 2), 'hex'))",
      {"--where", "get_byte(blob_digest, 0) = 1"})));
  ASSERT_TRUE(Prints(Attach("core_artifact", "artifact_bloom.key(pulp_domain_id::text, sha256)",
                            {"--catalog", "pulp"})));
  const Server& server = Serve();
  EXPECT_TRUE(Prints(server.Cli({"check", "--key", "7", Sample("a").Hex()}), "present"));
  EXPECT_TRUE(Prints(server.Cli({"check", "--key", "8", Sample("a").Hex()}), "absent", 1));
  EXPECT_TRUE(Prints(server.Cli({"check", "--catalog", "pulp", "--key", domain, Sample("a").Hex()}),
                     "present"));
}

TEST_F(AttachShapes, ControlCharactersInANameAreShownAndNotSent) {
  const std::string table = "\"a\x1b[2J\xc2\x9b\"";
  app(Cat("CREATE TABLE ", table, " (digest text)"));
  const Outcome attached = Attach(table, "digest");
  const Server& server = Serve();
  const std::string status = server.Cli({"status"}).out;
  app("DROP TABLE " + table);
  ASSERT_TRUE(Eventually([&] { return server.log().contains("does not exist"); }));
  for (const std::string& shown :
       {attached.out, status, server.log(), server.Cli({"check", Sample("a").Hex()}).err}) {
    EXPECT_THAT(shown, HasSubstr("a\\x1b[2J\\xc2\\x9b"));
    EXPECT_THAT(shown, Not(HasSubstr("\x1b")));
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
