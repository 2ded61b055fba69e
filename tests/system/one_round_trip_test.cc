#include "tests/system/fixture.h"

// A write and a `latest` read each take one cheap statement while the server's guess holds.
namespace artifact_bloom {
namespace {

class OneRoundTrip : public System {
 public:
  // The statement of a server that knows the present head. It adds Sample("late", 0).
  std::string LateWrite() const {
    return db(Cat("SELECT format($$SELECT count(*) FROM artifact_bloom.write_group('default', ",
                  SqlSamples("late", 1),
                  ", '{1, 0}', expected_identity => %L, program_schema => %s, "
                  "expected_commit => %L, expected_no_ops => %s)$$, identity, s.version, "
                  "commit_id, no_op_count) FROM artifact_bloom.catalogs, "
                  "artifact_bloom.schema_version s"));
  }
  // It learns of nothing unless a read makes it look, and has begun to read only the catalog's row.
  Server& ServeAtRest() {
    Server& server = ServeWithoutPolling();
    for (int i = 0; i < 3; ++i) EXPECT_TRUE(server->Has(Sample("a", 0), Latest()));
    return server;
  }
};

// Invariant 7 of docs/architecture.md.
TEST_F(OneRoundTrip, AWriteThatIsDelayedOvertakesNoOtherEvenOneThatChangedNothing) {
  const std::string before_an_add = LateWrite();
  Add("a");
  EXPECT_EQ(db(before_an_add), "0");
  const std::string before_a_no_op = LateWrite();
  Remove("late");
  EXPECT_EQ(db(before_a_no_op), "0");
  EXPECT_EQ(HeadVersion(), 1);
  EXPECT_EQ(db(LateWrite()), "2");
  EXPECT_EQ(HeadVersion(), 2);
}

TEST_F(OneRoundTrip, AWriteWaitsForNoLockAndLeavesAnotherSchemaAlone) {
  const std::string write = LateWrite();
  Sql holder(db.url());
  holder("BEGIN; SELECT artifact_bloom.hold_catalog('default')");
  EXPECT_EQ(db(write), "0");
  holder("ROLLBACK");
  db("UPDATE artifact_bloom.schema_version SET version = version + 1, "
     "oldest_compatible = version + 1");
  EXPECT_EQ(db(write), "0");
  EXPECT_EQ(HeadVersion(), 0);
}

TEST_F(OneRoundTrip, AServerWhoseGuessIsWrongStillWritesAndReadsItsWrite) {
  const Server& server = ServeWithoutPolling();
  for (uint64_t i = 0; i < 3; ++i) {
    Add("other", 1, i);
    EXPECT_EQ(server->Update(Samples("own", 1, i)).value().version, 2 * (i + 1));
    EXPECT_TRUE(server->Has(Sample("own", i)));
  }
}

TEST_F(OneRoundTrip, AReadAtRestTouchesNoOtherTableAndSeesTheNextWrite) {
  Add("a");
  const Server& server = ServeAtRest();
  Sql blocker(db.url());
  blocker("BEGIN; LOCK artifact_bloom.attachments, artifact_bloom.restore_checks");
  EXPECT_TRUE(server->Has(Sample("a", 0), Latest()));
  blocker("ROLLBACK");
  Remove("a");
  EXPECT_FALSE(server->Has(Sample("a", 0), Latest()));
}

TEST_F(OneRoundTrip, AReadAtRestSeesThatAFeedHasFoundBlobsMissing) {
  Add("a");
  db("SELECT artifact_bloom.register_feed('default')");
  const Server& server = ServeAtRest();
  // This server has lost the sync lock, or never had it.
  db("SELECT artifact_bloom.release_sync_lock('default', 1, 'the store lacks too much', true)");
  EXPECT_TRUE(FailsWith(server->Ask(Samples("a", 1), Latest()), StatusCode::kUnavailable));
}

TEST_F(OneRoundTrip, AReadAtRestSeesTheRestoreThatAnotherServerHasNoticed) {
  Add("a");
  const Server& server = ServeAtRest();
  db("SELECT artifact_bloom.record_restore('default', NULL, 9223372036854775807)");
  EXPECT_TRUE(FailsWith(server->Ask(Samples("a", 1), Latest()), StatusCode::kUnavailable));
}

}  // namespace
}  // namespace artifact_bloom
