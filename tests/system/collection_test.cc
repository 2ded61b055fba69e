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

  // For a run that has made its first pass.
  uint64_t AwaitedLeases() {
    if (run.state().task() == v1::TASK_PROCEED) {
      EXPECT_TRUE(IsOk(run.Continue(api)));
    }
    return run.state().awaited_leases();
  }

  TestRun run;
};

TEST_F(Collection, WaitsForEarlierLeasesAloneAndRevivesWhatTheyReferenced) {
  const TestLease earlier = TestLease::Open(api);
  run.Retire(api, Pick("01"));
  EXPECT_EQ(LiveIn(api, {}), "01");
  EXPECT_EQ(Garbage(), "3/0");
  TestLease::Open(api);
  EXPECT_EQ(AwaitedLeases(), 1);
  EXPECT_EQ(api.GetStatus().value().collection().phase(), "waiting");
  ASSERT_TRUE(IsOk(earlier.Close(api)));
  EXPECT_EQ(AwaitedLeases(), 0);

  EXPECT_EQ(Digits(run.Claim(api, Pick("012"))), "34");
  EXPECT_EQ(LiveIn(api, {}), "012");
  EXPECT_TRUE(Prints(server.Cli({"status"}), "0 retired, 2 claimed"));
  EXPECT_EQ(server.Metric("collection_claimed_digests"), 2);
  EXPECT_EQ(server.Metric("collection_running"), 1);
  EXPECT_THAT(server.Get("/metrics").body,
              HasSubstr(R"(task_age_seconds{catalog="default",phase="deleting"})"));
  run.Finish(api, Pick("34"));
  EXPECT_EQ(Cat(run.state().retired(), run.state().revived(), run.state().deleted()), "312");
  EXPECT_EQ(Garbage(), "0/0");
}

TEST_F(Collection, PassesOverAnExpiredLeaseOnlyByRevokingIt) {
  TestLease::Open(api, 0.2);
  run.Retire(api, Pick("01"));
  ASSERT_TRUE(Eventually([&] { return AwaitedLeases() == 0; }));
  EXPECT_EQ(db("SELECT state FROM artifact_bloom.leases"), "expired");
}

TEST_F(Collection, ThatStopsWaitingDeletesOnlyWhatNoLeaseHoldsUp) {
  run.Retire(api, Pick("0123"));
  ASSERT_TRUE(IsOk(run.End(api)));
  TestLease::Open(api);
  TestRun later;
  later.settings.set_max_wait_seconds(0);
  EXPECT_EQ(Digits(later.Retire(api, Pick("012"))), "4");
  later.Finish(api, Pick("4"));
  EXPECT_EQ(Digits(later.Claim(api, Pick("012"))), "");
  EXPECT_EQ(later.state().task(), v1::TASK_DONE);
  EXPECT_EQ(Garbage(), "1/0");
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
  run.settings.set_lists_store(true);
  ASSERT_TRUE(IsOk(run.Begin(api)));
  ASSERT_TRUE(IsOk(AddInSql("5")));
  ASSERT_TRUE(IsOk(run.List(api, Pick("012"), Pick("0123456"))));
  ASSERT_TRUE(IsOk(AddInSql("6")));
  run.Finish(api, {});
  ASSERT_TRUE(IsOk(run.List(api, Pick("012"), Pick("0123456"))));
  ASSERT_TRUE(IsOk(AddInSql("3")));
  EXPECT_EQ(Digits(run.Finish(api, {})), "4");
  EXPECT_EQ(LiveIn(api), "012356");
}

TEST_F(Collection, APlainAddFailsWholeWhileADigestIsClaimedOrItsDeletionIsOnRecord) {
  run.Retire(api, Pick("0123"));
  ASSERT_EQ(Digits(run.Claim(api, Pick("0123"))), "4");
  for (const char* cause : {"is deleting", "has deleted"}) {
    EXPECT_TRUE(FailsWith(api.Update(Pick("45")), StatusCode::kFailedPrecondition, cause));
    EXPECT_TRUE(FailsWith(AddInSql("45"), StatusCode::kFailedPrecondition, cause));
    EXPECT_TRUE(Refuses(ImportLarge("add", "45"), cause));
    // Two updates that share a transaction, as they do on a busy server.
    for (const char* digits : {"45", "54"}) {
      EXPECT_TRUE(FailsWith(Sql(db.url()).Try(Cat("SELECT artifact_bloom.write_group('default', ",
                                                  SqlArray(Pick(digits)), ", '{1, 0, 1, 0}')")),
                            StatusCode::kFailedPrecondition, cause));
    }
    EXPECT_EQ(LiveIn(api), "0123");
    run.Finish(api, Pick("4"));
  }
  EXPECT_TRUE(FailsWith(
      AddInSql("45"), StatusCode::kFailedPrecondition,
      Sample("a", 4).Text() + ", so nothing was changed; put that blob again through the upload"));
  LetPass("23 hours");
  EXPECT_FALSE(api.Update(Pick("45")).ok());
  LetPass("1 hour");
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
  run.Finish(api, Pick("4"));
  for (int repeat = 0; repeat < 2; ++repeat)
    EXPECT_EQ(outcome(across_the_deletion), "1 added, claimed 3, again 4");
  EXPECT_EQ(outcome(lease.AddRequest(Pick("4"))), "1 added, claimed , again ");
  EXPECT_EQ(LiveIn(api), "012456");
  // It is present again, so an add without a lease has nothing to lose.
  EXPECT_TRUE(IsOk(api.Update(Pick("4"))));
}

TEST_F(Collection, AnSqlAddWithAnOlderSnapshotCannotOverlookAnyStep) {
  const std::vector<std::function<void()>> steps = {
      [&] { run.Retire(api, Pick("01234"), Pick("012345")); },
      [&] { run.Claim(api, Pick("01234")); }, [&] { run.Finish(api, Pick("5")); }};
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
  run.Retire(api, {}, Pick("0123456"));
  ASSERT_TRUE(IsOk(api.Update({}, Pick("0"))));
  ASSERT_TRUE(Prints(ImportLarge("remove", "1")));
  // It omits 2. It omits 5 too, but that was added after it began.
  ASSERT_TRUE(IsOk(earlier_replace("0134")));
  EXPECT_EQ(Digits(run.Claim(api, Pick("0123456"))), "");
  EXPECT_EQ(LiveIn(api), "345");
  EXPECT_EQ(Garbage(), "0/0");
}

TEST_F(Collection, AReplaceAddsNothingThatIsClaimedOrOnRecordAsDeleted) {
  run.Retire(api, Pick("012"));
  const auto replace = BeginReplace();
  run.Claim(api, Pick("012"));
  run.Finish(api, Pick("4"));
  ASSERT_TRUE(IsOk(replace("012345")));
  EXPECT_EQ(LiveIn(api), "0125");

  // A listing that was saved before the deletion looks just like a new one.
  LetPass("29 days");
  Prune();
  const std::string many = HexLines(Samples("x", 20'000));
  for (const Strings& options : {Strings{"--dry-run"}, {}, {"--in-parts"}}) {
    const Outcome replaced =
        server.Cli(Strings{"replace", "--from", "-"} + options,
                   HexLines(Pick("01245")) + (options == Strings{"--in-parts"} ? many : ""));
    EXPECT_TRUE(Prints(replaced, "left out 1"));
    EXPECT_THAT(replaced.err, HasSubstr("stay absent"));
    EXPECT_EQ(LiveIn(api), "0125");
  }
  LetPass("1 day");
  Prune();
  ASSERT_TRUE(IsOk(BeginReplace()("01245")));
  EXPECT_EQ(LiveIn(api), "01245");
}

TEST_F(Collection, TheClaimsOfARunThatFellSilentAreKeptForADayAndThenDeletedFirst) {
  run.Retire(api, Pick("012"));
  run.Claim(api, Pick("012"));
  TestRun soon;
  EXPECT_TRUE(FailsWith(soon.Begin(api), StatusCode::kUnavailable));
  LetPass("23 hours");
  EXPECT_EQ(Digits(soon.Retire(api, Pick("01"))), "");
  EXPECT_TRUE(FailsWith(run.Continue(api, Pick("34")), StatusCode::kAborted, "took over"));
  // Other work goes on.
  EXPECT_EQ(Digits(soon.Claim(api, Pick("01"))), "2");
  soon.Finish(api, Pick("2"));
  EXPECT_EQ(soon.state().held_claim_count(), 2);
  ASSERT_TRUE(IsOk(soon.End(api)));
  EXPECT_TRUE(Prints(server.Cli({"status", "--check"}), "fell silent", 1));
  EXPECT_NEAR(server.Metric("collection_claims_held_seconds"), 3600, 600);

  LetPass("1 hour");
  EXPECT_TRUE(Prints(server.Cli({"status"}), "a collector left 2 digests claimed"));
  // Something may refer to a claimed digest after all. Its blob is then spared.
  TestRun next;
  EXPECT_EQ(Digits(next.Retire(api, Pick("013"))), "4");
  EXPECT_EQ(Garbage(), "0/1");
  next.Finish(api, Pick("4"));
  EXPECT_EQ(Garbage(), "0/0");
  EXPECT_EQ(LiveIn(api), "01");
}

TEST_F(Collection, ARunThatComesBackAndEndsGivesUpItsClaimsUnlessADeleteIsUnderWay) {
  for (const auto& [kept, deletes_have_ended] : {std::pair("0123", true), {"012", false}}) {
    TestRun frozen;
    frozen.Retire(api, Pick(kept));
    ASSERT_EQ(frozen.Claim(api, Pick(kept)).size(), 1);
    EXPECT_EQ(CollectAllBut(api, Pick(kept)).size(), 0);
    ASSERT_TRUE(IsOk(frozen.End(api, deletes_have_ended)));
    EXPECT_EQ(CollectAllBut(api, Pick(kept)).size(), deletes_have_ended ? 1 : 0);
  }
}

TEST_F(Collection, TheNextRunWaitsAMarginOnlyIfADeleteMayStillLand) {
  CollectAllBut(api, Pick("0123"));
  ASSERT_TRUE(IsOk(run.Begin(api)));
  run.Pass(api, Pick("012"));
  run.Claim(api, Pick("012"));
  ASSERT_TRUE(IsOk(run.End(api)));
  TestRun next;
  EXPECT_TRUE(FailsWith(next.Begin(api), StatusCode::kUnavailable));
  EXPECT_NEAR(next.state().wait_seconds(), 150, 60);
}

TEST_F(Collection, StopsClaimingOnceThreeBatchesInARowHaveFailed) {
  run.settings.set_batch_size(1);
  run.Retire(api, {});
  std::vector<Digest> claimed = run.Claim(api, {});
  while (!claimed.empty()) claimed = run.Finish(api, {});
  EXPECT_EQ(Garbage(), "2/3");
  EXPECT_EQ(run.state().failed(), 3);
  EXPECT_EQ(api.GetStatus().value().collection().last_success_time(), 0);
}

TEST_F(Collection, EndsIfTheDatabaseLostACommitThatItSaw) {
  run.Retire(api, Pick("012"));
  ASSERT_TRUE(IsOk(AddInSql("3")));
  ASSERT_TRUE(IsOk(run.List(api, Pick("012"))));
  db("UPDATE artifact_bloom.versions SET commit_id = artifact_bloom.new_commit_id() WHERE version "
     "= 3");
  EXPECT_TRUE(FailsWith(run.Continue(api), StatusCode::kAborted, "restore"));
  EXPECT_EQ(Garbage(), "1/0");
}

TEST_F(Collection, RefusesAListingThatIsNotWholeOrBeganBeforeTheWait) {
  const TestLease lease = TestLease::Open(api);
  run.Retire(api, Pick("012"));
  EXPECT_TRUE(FailsWith(run.List(api, Pick("0")), StatusCode::kFailedPrecondition,
                        "does not call for a listing"));
  ASSERT_TRUE(IsOk(lease.Close(api)));
  ASSERT_EQ(AwaitedLeases(), 0);
  // A crash empties the table of listings.
  db("CREATE FUNCTION lose() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';"
     "CREATE TRIGGER lose BEFORE INSERT ON artifact_bloom.collector_listings "
     "FOR EACH ROW EXECUTE FUNCTION lose()");
  EXPECT_TRUE(FailsWith(run.List(api, Pick("0123")), StatusCode::kAborted, "0 of the 4"));
}

TEST_F(Collection, RefusesTheCollectorOfAnEarlierReleaseAndSettingsOutOfRange) {
  const std::vector<std::pair<std::function<void(v1::BeginCollectionRequest&)>, const char*>>
      faults = {
          {[](auto& settings) { settings.clear_fence(); }, "upgrade it"},
          {[](auto& settings) { settings.set_fence(v1::FENCE_FOLDER); }, "must list the store"},
          {[](auto& settings) { settings.set_ttl_seconds(301); }, "the ttl"},
          {[](auto& settings) { settings.set_grace_seconds(-1); }, "the grace"},
          {[](auto& settings) { settings.set_grace_seconds(std::nan("")); }, "the grace"},
          {[](auto& settings) { settings.set_max_life_seconds(1e9); }, "longest life"},
          {[](auto& settings) { settings.set_max_removal_percent(101); }, "100 percent"}};
  for (const auto& [spoil, cause] : faults) {
    TestRun refused;
    spoil(refused.settings);
    EXPECT_TRUE(FailsWith(refused.Begin(api), StatusCode::kInvalidArgument, cause));
  }
}

TEST_F(Collection, ThatHasReachedItsLongestLifeNoLongerHoldsUpPruning) {
  ASSERT_TRUE(IsOk(run.Begin(api)));
  ASSERT_TRUE(IsOk(AddInSql("5")));
  Prune();
  EXPECT_TRUE(IsOk(api.Ask(Pick("0"), At(1))));
  db("UPDATE artifact_bloom.collector_runs SET ends_by = ends_by - interval '12 hours'");
  Prune();
  EXPECT_TRUE(FailsWith(api.Ask(Pick("0"), At(1)), StatusCode::kOutOfRange));
  EXPECT_TRUE(FailsWith(run.List(api, Pick("0")), StatusCode::kAborted, "longest life"));
}

TEST_F(Collection, LeavesNothingBehindOnceItsTimeHasPassed) {
  TestLease lease = TestLease::Open(api);
  ASSERT_TRUE(IsOk(lease.Add(api, Pick("5"))));
  ASSERT_TRUE(IsOk(lease.Close(api)));
  CollectAllBut(api, Pick("012"));
  ASSERT_TRUE(IsOk(run.Begin(api)));
  ASSERT_TRUE(IsOk(run.List(api, Pick("0"))));
  ASSERT_TRUE(IsOk(run.End(api)));
  const auto rows_after_pruning = [&](const char* retention) {
    Prune(retention);
    std::string counts;
    for (const char* table : {"leases", "write_outcomes", "deletions", "collector_batches",
                              "collector_runs", "collector_progress"})
      counts += db(Cat("SELECT count(*) FROM artifact_bloom.", table));
    return counts;
  };
  EXPECT_EQ(rows_after_pruning("1h"), "113022");
  db("UPDATE artifact_bloom.leases SET ended_at = ended_at - interval '61 minutes';"
     "UPDATE artifact_bloom.write_outcomes SET created_at = created_at - interval '61 minutes'");
  EXPECT_EQ(rows_after_pruning("0s"), "003022");
  LetPass("30 days");
  EXPECT_EQ(rows_after_pruning("0s"), "000000");
}

}  // namespace

}  // namespace artifact_bloom
