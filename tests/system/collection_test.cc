#include "tests/system/collection_fixture.h"

// The rules of docs/collection.md, one at a time. collection_model_test.cc mixes them.

namespace artifact_bloom {
namespace {

class Collection : public Collected {
 public:
  // Large enough to be staged, unlike an update.
  Outcome ImportLarge(const char* verb, std::string_view digits) const {
    return server.Cli({verb, "--from", "-"},
                      HexLines(Pick(digits)) + HexLines(Samples("x", 20'000)));
  }

  // A replace whose base is read now, and that is committed by the function that this returns.
  std::function<Status(std::string_view digits)> BeginReplace() const {
    const auto base = api.Call(&v1::CatalogService::Stub::GetBase, {}).value();
    return [this, base](std::string_view digits) {
      return api.Import(ReplaceMessages(base, Pick(digits))).status();
    };
  }

  TestRun run;
};

TEST_F(Collection, WaitsForEarlierLeasesAloneAndRevivesWhatTheyReferenced) {
  const TestLease earlier = TestLease::Open(api);
  run.Retire(api, Pick("01"));
  EXPECT_EQ(LiveIn(api, {}), "01");
  EXPECT_EQ(Garbage(), "3/0");
  TestLease::Open(api);
  EXPECT_EQ(run.CheckLeases(api).value(), 1);
  ASSERT_TRUE(IsOk(earlier.Close(api)));
  EXPECT_EQ(run.CheckLeases(api).value(), 0);

  EXPECT_EQ(Digits(run.Claim(api, Pick("012"))), "34");
  EXPECT_EQ(LiveIn(api, {}), "012");
  EXPECT_TRUE(Prints(server.Cli({"status"}), "0 retired, 2 claimed"));
  EXPECT_EQ(server.Metric("collection_claimed_digests"), 2);
  EXPECT_EQ(server.Metric("collection_running"), 1);
  ASSERT_TRUE(IsOk(run.FinishBatch(api, Pick("34"))));
  EXPECT_EQ(Cat(run.state().retired(), run.state().revived(), run.state().deleted()), "312");
  EXPECT_EQ(Garbage(), "0/0");
}

TEST_F(Collection, PassesOverAnExpiredLeaseOnlyByRevokingIt) {
  TestLease::Open(api, 0.2);
  run.Retire(api, Pick("01"));
  ASSERT_TRUE(Eventually([&] { return run.CheckLeases(api).value() == 0; }));
  EXPECT_EQ(db("SELECT state FROM artifact_bloom.leases"), "expired");
}

TEST_F(Collection, ThatStopsWaitingDeletesOnlyWhatNoLeaseHoldsUp) {
  run.Retire(api, Pick("0123"));
  ASSERT_TRUE(IsOk(run.End(api)));
  TestLease::Open(api);
  TestRun later;
  later.Retire(api, Pick("012"));
  EXPECT_EQ(Digits(later.Claim(api, Pick("012"))), "4");
  EXPECT_EQ(Garbage(), "1/1");
}

TEST_F(Collection, AnyAddCancelsARetirement) {
  Add("a", 1, 5);
  run.Retire(api, {});
  TestLease lease = TestLease::Open(api);
  ASSERT_TRUE(IsOk(api.Update(Pick("0"))));
  ASSERT_TRUE(IsOk(AddInSql("1")));
  ASSERT_TRUE(IsOk(lease.Add(api, Pick("2"))));
  ASSERT_TRUE(IsOk(BeginReplace()("0123")));
  ASSERT_TRUE(Prints(ImportLarge("add", "4")));
  EXPECT_EQ(Garbage(), "1/0");
  EXPECT_EQ(Digits(run.Claim(api, {})), "5");
  EXPECT_EQ(LiveIn(api), "01234");
}

TEST_F(Collection, LeavesAloneWhatWasAddedSinceItBeganOrSinceItsPlan) {
  ASSERT_TRUE(IsOk(run.Begin(api)));
  ASSERT_TRUE(IsOk(AddInSql("5")));
  ASSERT_TRUE(IsOk(run.PlanRetirement(api, Pick("012"), Pick("56"))));
  ASSERT_TRUE(IsOk(AddInSql("6")));
  ASSERT_TRUE(IsOk(run.RunBatch(api)));
  ASSERT_TRUE(IsOk(run.CheckLeases(api)));
  ASSERT_TRUE(IsOk(run.PlanDeletion(api, Pick("012"))));
  ASSERT_TRUE(IsOk(AddInSql("3")));
  EXPECT_EQ(Digits(run.RunBatch(api).value()), "4");
  EXPECT_EQ(LiveIn(api), "012356");
}

TEST_F(Collection, APlainAddFailsWholeWhileADigestIsClaimedOrItsDeletionIsOnRecord) {
  run.Retire(api, Pick("0123"));
  ASSERT_EQ(Digits(run.Claim(api, Pick("0123"))), "4");
  for (const char* cause : {"is deleting", "has deleted"}) {
    EXPECT_TRUE(FailsWith(api.Update(Pick("45")), StatusCode::kFailedPrecondition, cause));
    EXPECT_TRUE(FailsWith(AddInSql("45"), StatusCode::kFailedPrecondition, cause));
    EXPECT_TRUE(Refuses(ImportLarge("add", "45"), cause));
    EXPECT_EQ(LiveIn(api), "0123");
    ASSERT_TRUE(IsOk(run.FinishBatch(api, Pick("4"))));
  }
  Prune();
  EXPECT_TRUE(IsOk(api.Update(Pick("45"))));
}

TEST_F(Collection, AnAddUnderALeaseTakesTheOtherDigestsAndSaysWhatToPutAgain) {
  run.Retire(api, Pick("012"));
  TestLease lease = TestLease::Open(api);
  ASSERT_EQ(Digits(run.Claim(api, Pick("012"))), "34");
  const auto outcome = [&](const v1::AddUnderLeaseRequest& request) {
    const v1::AddUnderLeaseResponse reply = lease.Add(api, request).value();
    return Cat(reply.added(), " added, claimed ", Digits(Unpacked(reply.claimed())), ", again ",
               Digits(Unpacked(reply.put_again())));
  };
  EXPECT_EQ(outcome(lease.AddRequest(Pick("345"))), "1 added, claimed 34, again ");
  const v1::AddUnderLeaseRequest across_the_deletion = lease.AddRequest(Pick("346"));
  ASSERT_TRUE(IsOk(run.FinishBatch(api, Pick("4"))));
  for (int repeat = 0; repeat < 2; ++repeat)
    EXPECT_EQ(outcome(across_the_deletion), "1 added, claimed 3, again 4");
  EXPECT_EQ(outcome(lease.AddRequest(Pick("4"))), "1 added, claimed , again ");
  EXPECT_EQ(LiveIn(api), "012456");

  // The record no longer reaches back to the first stamp, and no deletion ever had the second.
  Prune();
  for (const uint64_t stamp : {0, 99}) {
    v1::AddUnderLeaseRequest request = lease.AddRequest(Pick("78"));
    request.set_stamp(stamp);
    EXPECT_EQ(outcome(request), "0 added, claimed , again 78");
  }
}

TEST_F(Collection, AnSqlAddWithAnOlderSnapshotCannotOverlookAnyStep) {
  const std::vector<std::function<void()>> steps = {
      [&] { run.Retire(api, Pick("01234"), Pick("5")); }, [&] { run.Claim(api, Pick("01234")); },
      [&] { ASSERT_TRUE(IsOk(run.FinishBatch(api, Pick("5")))); }};
  for (const auto& step : steps) {
    Sql writer(db.url());
    writer("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    step();
    EXPECT_TRUE(FailsWith(
        writer.Try(Cat("SELECT artifact_bloom.add('default', ", SqlArray(Pick("5")), ")")),
        StatusCode::kUnavailable, "could not serialize"));
  }
  EXPECT_EQ(HeadVersion(), 1);
}

TEST_F(Collection, RevivesOnlyWhatWasPresentAndWasNotRemovedSince) {
  const auto earlier_replace = BeginReplace();
  ASSERT_TRUE(IsOk(AddInSql("5")));
  run.Retire(api, {}, Pick("6"));
  ASSERT_TRUE(IsOk(api.Update({}, Pick("0"))));
  ASSERT_TRUE(Prints(ImportLarge("remove", "1")));
  // It omits 2. It omits 5 too, but that was added after it began.
  ASSERT_TRUE(IsOk(earlier_replace("0134")));
  EXPECT_EQ(Digits(run.Claim(api, Pick("0123456"))), "");
  EXPECT_EQ(LiveIn(api), "345");
  EXPECT_EQ(Garbage(), "0/0");
}

TEST_F(Collection, AReplaceAddsNothingThatIsClaimedOrWasDeletedSinceItBegan) {
  run.Retire(api, Pick("012"));
  const auto replace = BeginReplace();
  run.Claim(api, Pick("012"));
  ASSERT_TRUE(IsOk(run.FinishBatch(api, Pick("4"))));
  ASSERT_TRUE(IsOk(replace("012345")));
  EXPECT_EQ(LiveIn(api), "0125");
  // One that begins after the deletion has seen the blob put again.
  ASSERT_TRUE(IsOk(BeginReplace()("012345")));
  EXPECT_EQ(LiveIn(api), "01245");
}

TEST_F(Collection, ClaimsOutliveTheirRunAndTheNextDeletesThemFirst) {
  run.Retire(api, Pick("012"));
  run.Claim(api, Pick("012"));
  TestRun next;
  EXPECT_TRUE(FailsWith(next.Begin(api), StatusCode::kUnavailable));
  OutliveTheRun();
  EXPECT_TRUE(Prints(server.Cli({"status"}), "a collector left 2 digests claimed"));
  // After a restore, something may refer to a claimed digest. Its blob is then kept.
  EXPECT_EQ(Digits(next.Retire(api, Pick("0123"))), "4");
  EXPECT_TRUE(FailsWith(run.FinishBatch(api, Pick("34")), StatusCode::kAborted, "took over"));
  EXPECT_EQ(Garbage(), "0/1");
  ASSERT_TRUE(IsOk(next.FinishBatch(api, Pick("4"))));
  EXPECT_EQ(Garbage(), "0/0");
  EXPECT_EQ(LiveIn(api), "012");
}

TEST_F(Collection, TheNextRunWaitsAMarginOnlyIfADeleteMayStillLand) {
  CollectAllBut(api, Pick("0123"));
  run.Retire(api, Pick("012"));
  run.Claim(api, Pick("012"));
  ASSERT_TRUE(IsOk(run.End(api)));
  TestRun next;
  EXPECT_TRUE(FailsWith(next.Begin(api), StatusCode::kUnavailable));
  EXPECT_NEAR(next.state().wait_seconds(), 300, 60);
}

TEST_F(Collection, EndsIfTheDatabaseLostACommitThatItSaw) {
  ASSERT_TRUE(IsOk(run.Begin(api)));
  ASSERT_TRUE(IsOk(run.PlanRetirement(api, Pick("012"))));
  ASSERT_TRUE(IsOk(run.RunBatch(api)));
  ASSERT_TRUE(IsOk(run.CheckLeases(api)));
  const std::string dump = db.Dump();
  ASSERT_TRUE(IsOk(AddInSql("3")));
  ASSERT_TRUE(IsOk(run.PlanDeletion(api, Pick("012"))));
  db.Restore(dump);
  ASSERT_EQ(LiveIn(api), "012");
  EXPECT_TRUE(FailsWith(run.RunBatch(api), StatusCode::kAborted, "restore"));
  EXPECT_EQ(Garbage(), "2/0");
}

TEST_F(Collection, RefusesAListingThatIsNotWholeOrBeganBeforeTheWait) {
  ASSERT_TRUE(IsOk(run.Begin(api)));
  EXPECT_TRUE(FailsWith(run.PlanDeletion(api, Pick("0")), StatusCode::kFailedPrecondition,
                        "after the wait"));
  // A crash empties the table of listings.
  db("CREATE FUNCTION lose() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';"
     "CREATE TRIGGER lose BEFORE INSERT ON artifact_bloom.collector_listings "
     "FOR EACH ROW EXECUTE FUNCTION lose()");
  EXPECT_TRUE(FailsWith(run.PlanRetirement(api, Pick("0123")), StatusCode::kAborted, "0 of the 4"));
}

TEST_F(Collection, LeavesNothingBehindOnceItsTimeHasPassed) {
  TestLease lease = TestLease::Open(api);
  ASSERT_TRUE(IsOk(lease.Add(api, Pick("5"))));
  ASSERT_TRUE(IsOk(lease.Close(api)));
  CollectAllBut(api, Pick("012"));
  ASSERT_TRUE(IsOk(run.Begin(api)));
  ASSERT_TRUE(IsOk(run.PlanRetirement(api, Pick("0"))));
  ASSERT_TRUE(IsOk(run.End(api)));
  const auto rows_after_pruning = [&](const char* retention) {
    Prune(retention);
    std::string counts;
    for (const char* table : {"leases", "write_outcomes", "deletions", "collector_batches"})
      counts += db(Cat("SELECT count(*) FROM artifact_bloom.", table));
    return counts;
  };
  EXPECT_EQ(rows_after_pruning("1h"), "1130");
  db("UPDATE artifact_bloom.leases SET ended_at = ended_at - interval '61 minutes';"
     "UPDATE artifact_bloom.write_outcomes SET created_at = created_at - interval '61 minutes'");
  EXPECT_EQ(rows_after_pruning("0s"), "0000");
}

}  // namespace

}  // namespace artifact_bloom
