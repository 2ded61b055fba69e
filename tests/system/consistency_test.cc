#include "tests/system/fixture.h"

namespace artifact_bloom {
namespace {

using Modes = System;

TEST_F(Modes, EachAnswersAtItsVersionAndKeepsTheFiltersSaving) {
  const Server& server = ServeWithoutPolling();
  Add("a");
  EXPECT_EQ(server->Ask(Samples("a", 1)).value().revision.version, 0);
  EXPECT_FALSE(server->Has(Sample("a")));
  EXPECT_TRUE(server->Has(Sample("a"), AtLeast(1)));
  Add("b");
  EXPECT_FALSE(server->Has(Sample("b"), AtLeast(1)));
  EXPECT_TRUE(server->Has(Sample("b"), Latest()));
  EXPECT_FALSE(server->Has(Sample("b"), At(1)));
  EXPECT_EQ(server.Metric("unfiltered_count_total"), 0);

  for (const v1::Consistency& beyond : {At(3), AtLeast(3), At(UINT64_MAX)}) {
    EXPECT_TRUE(FailsWith(server->Ask(Samples("x", 1), beyond), StatusCode::kFailedPrecondition,
                          "beyond the head"));
  }
  for (const v1::Consistency& foreign : {At(1, CommitId{1}), AtLeast(1, CommitId{1})}) {
    EXPECT_TRUE(FailsWith(server->Ask(Samples("x", 1), foreign), StatusCode::kFailedPrecondition,
                          "commit id"));
  }
}

TEST_F(Modes, ADigestAddedAndRemovedBetweenTwoPollsIsPresentInBetween) {
  const Server& server = ServeWithoutPolling();
  const uint64_t between = Add("brief");
  Remove("brief");
  EXPECT_FALSE(server->Has(Sample("brief"), Latest()));
  EXPECT_TRUE(server->Has(Sample("brief"), At(between)));
  EXPECT_EQ(server.Metric("unfiltered_count_total"), 0);
  // The new filter does not have it, and so must not speak for that version.
  ASSERT_TRUE(IsOk(server->Rebuild()));
  EXPECT_TRUE(server->Has(Sample("brief"), At(between)));
  EXPECT_EQ(server.Metric("unfiltered_count_total"), 1);
}

TEST_F(Modes, ADigestRemovedWhileItIsAskedForFlipsAtItsVersion) {
  Add("doomed");
  const Server& server = Serve();
  const Loop reader([&](uint64_t) {
    const Answers answers = server->Ask(Samples("doomed", 1)).value();
    EXPECT_EQ(answers.exists[0], answers.revision.version % 2);
  });
  for (int i = 0; i < 10; ++i) {
    Remove("doomed");
    EXPECT_FALSE(server->Has(Sample("doomed"), Latest()));
    reader.AwaitSteps(10);
    Add("doomed");
    reader.AwaitSteps(10);
  }
}

TEST_F(Modes, ATransactionThatBeganFirstAndCommitsLastIsNotSkipped) {
  const Server& server = Serve();
  Sql early(db.url());
  early("BEGIN; SELECT txid_current(), now()");
  Add("second");
  EXPECT_TRUE(server->Has(Sample("second"), Latest()));
  EXPECT_EQ(early(Cat("SELECT artifact_bloom.add('default', ", SqlSamples("first", 1), ")")), "2");
  auto queued = std::async(std::launch::async, [&] { return Add("third"); });
  ASSERT_TRUE(SessionAppears("wait_event_type = 'Lock'"));
  EXPECT_FALSE(server->Has(Sample("first"), Latest()));
  early("COMMIT");
  EXPECT_EQ(queued.get(), 3);
  EXPECT_TRUE(Reaches(server, "catalog_version", 3));
  EXPECT_EQ(server->CountPresent(std::vector{Sample("first"), Sample("second"), Sample("third")}),
            3);
}

TEST_F(Modes, AVersionExpiresOnlyAfterItIsSuperseded) {
  Add("old", 2);
  db("UPDATE artifact_bloom.versions SET created_at = created_at - interval '1 year'");
  const Server& writer = Serve({"--retention", "3s"});
  const Server& reader = Serve({"--retention", "3s"});
  const auto is_pruned = [&](uint64_t version) {
    return absl::IsOutOfRange(reader->Ask(Samples("x", 1), At(version)).status());
  };
  ASSERT_TRUE(Eventually([&] { return is_pruned(0); }));

  const Loop cached([&](uint64_t) { EXPECT_TRUE(reader->Has(Sample("old", 1))); });
  const TimePoint written_at = Clock::Real().Now();
  ASSERT_TRUE(IsOk(writer->Update({}, Samples("old", 1))));
  ASSERT_TRUE(Eventually([&] {
    const StatusOr<Answers> before = reader->Ask(Samples("old", 1), At(1));
    EXPECT_TRUE(before.ok() ? before->exists[0] == 1 : absl::IsOutOfRange(before.status()));
    return !before.ok();
  }));
  EXPECT_GE(Clock::Real().Now() - written_at, 3s);
  EXPECT_EQ(db("SELECT count(*) FROM artifact_bloom.digests"), "1");
  EXPECT_EQ(reader.Metric("snapshot_lost_history_count_total"), 0);
}

TEST_F(Modes, SqlWritesAreCheckedDurableAndCanBeSilent) {
  Sql sql(db.url());
  EXPECT_TRUE(FailsWith(sql.Try("SELECT artifact_bloom.add('default', ARRAY['\\x01'::bytea])"),
                        StatusCode::kInvalidArgument, "1 bytes"));
  EXPECT_TRUE(FailsWith(sql.Try("SELECT artifact_bloom.add('default', ARRAY[NULL::bytea])"),
                        StatusCode::kInvalidArgument, "NULL"));
  EXPECT_TRUE(
      FailsWith(sql.Try("SELECT artifact_bloom.digest('sha1:00')"), StatusCode::kInvalidArgument));
  sql(
      Cat("BEGIN; SET LOCAL synchronous_commit = off; SELECT artifact_bloom.add('default', "
          "ARRAY[artifact_bloom.digest('",
          Sample("a").Text(), "')])"));
  EXPECT_EQ(sql("SHOW synchronous_commit"), "on");
  sql("COMMIT");

  db("ALTER SYSTEM SET max_prepared_transactions = 1");
  db.Stop();
  db.Start();
  db(Cat("BEGIN; SET LOCAL artifact_bloom.notify = off; SELECT artifact_bloom.add('default', ",
         SqlSamples("b", 1), "); PREPARE TRANSACTION 'two-phase'"));
  db("COMMIT PREPARED 'two-phase'");
  EXPECT_EQ(Serve()->CountPresent(std::vector{Sample("a"), Sample("b")}), 2);
}

using Retention = System;

TEST_F(Retention, IsTheDatabasesSoThatNoServerPrunesWhatAnotherKeeps) {
  const auto comes_to_be = [&](const std::string& retention) {
    return Eventually(
        [&] { return db("SELECT retention FROM artifact_bloom.settings") == retention; });
  };
  Serve({"--retention", "168h"});
  ASSERT_TRUE(comes_to_be("168:00:00"));
  Add("a");
  Add("b");
  Add("c");
  db("UPDATE artifact_bloom.versions SET created_at = now() - CASE WHEN version < 2 THEN interval "
     "'8 days' ELSE '2 days' END");
  // Its first pruning comes at once, and would leave only the head if it kept 24 hours.
  const Server& plain = Serve();
  ASSERT_TRUE(Eventually([&] { return absl::IsOutOfRange(plain->Ask({}, At(0)).status()); }));
  EXPECT_TRUE(plain->Has(Sample("a"), At(1)));
  EXPECT_TRUE(comes_to_be("168:00:00"));
}

}  // namespace

}  // namespace artifact_bloom
