#include "tests/system/store_fixture.h"

// `collect` with the user's own commands, whose deletes nothing can fence.

namespace artifact_bloom {
namespace {

class CollectCommand : public WithStore {
 public:
  CollectCommand() {
    references = {"--referenced-command", Cat("cat ", manifests, "/*")};
    DeleteBy(remove);
  }

  // A command whose work is in a process that has left the group, writes its id, and then waits.
  std::string StartsAndHangs() const {
    return Cat("cat >/dev/null; timeout 600 setsid sh -c 'echo $$ >", pid_file,
               "; exec sleep 600' | cat");
  }
  // Its command line is empty once it has ended.
  std::string HangingProcess() const {
    EXPECT_TRUE(Eventually([&] { return ReadFile(pid_file).ends_with('\n'); }));
    return Cat("/proc/", std::stoi(ReadFile(pid_file)), "/cmdline");
  }
  // A command that says when it has begun, and deletes once the gate is opened.
  std::string WaitsAtTheGate() const {
    return Cat("echo $$ >", pid_file, "; until [ -e ", gate, " ]; do sleep 0.02; done; ", remove);
  }
  uint64_t Renewals() const {
    return std::stoull(db("SELECT renewals FROM artifact_bloom.collector_runs WHERE is_newest"));
  }

  const std::string pid_file = folder / "pid";
  const std::string gate = folder / "gate";
};

TEST_F(CollectCommand, DeletesWhatNothingRefersToAndWithAListingOfTheStoreWhatWasNeverAdded) {
  Put("5");
  WriteFile(BlobPath('6') + ".part", "a");
  const Strings with_store = {"--stored-command", "ls " + chunks};
  EXPECT_TRUE(Prints(Collect(with_store + Strings{"--dry-run"}), "would retire 3"));
  EXPECT_TRUE(Prints(Collect(), "retired 2, revived 0, deleted 0"));
  EXPECT_EQ(State(), "012/012345");
  LetPass("1 day");
  EXPECT_TRUE(Prints(Collect(), "retired 0, revived 0, deleted 2"));
  const Outcome orphan = CollectAtOnce(with_store + Strings{"--json"});
  EXPECT_TRUE(Prints(orphan, R"("retired":1,"revived":0,"deleted":1)"));
  EXPECT_TRUE(Prints(orphan, R"("stray_files":1)"));
  EXPECT_EQ(State(), "012/012");

  // Even without a listing of the store, a reference to what was deleted is a loss.
  Refer("0123");
  EXPECT_TRUE(Prints(Collect(), Sample("a", 3).Text() + "\tlost", 1));
}

TEST_F(CollectCommand, LooksOnceMoreForABlobThatTheFirstListingMissed) {
  Refer("01234");
  DeleteBy(remove, Cat("if mkdir ", gate, " 2>/dev/null; then ls ", chunks, " | sed 1d; else ls ",
                       chunks, "; fi"));
  EXPECT_TRUE(Prints(Collect({"--json"}), R"("lost":0,"missing":0)"));
  EXPECT_EQ(State(), "01234/01234");
}

TEST_F(CollectCommand, ThatStopsWaitingLeavesTheRestToTheNextRun) {
  const TestLease lease = TestLease::Open(api);
  const Outcome impatient = CollectAtOnce({"--max-wait", "0s"});
  EXPECT_TRUE(Prints(impatient, "retired 2, revived 0, deleted 0"));
  EXPECT_THAT(impatient.err, HasSubstr("still open: 1"));
  ASSERT_TRUE(IsOk(lease.Close(api)));
  EXPECT_TRUE(Prints(CollectAtOnce(), "retired 0, revived 0, deleted 2"));
}

TEST_F(CollectCommand, LeavesAFailedDeleteClaimedForTheNextRun) {
  DeleteBy(Cat("grep -v ", Sample("a", 3).Hex(), " | (", remove, ")"));
  EXPECT_TRUE(Refuses(CollectAtOnce({"--batch-size", "1", "--ttl", "4s"}), "1 stay claimed"));
  EXPECT_EQ(Stored() + " " + Garbage(), "0123 0/1");
  DeleteBy(remove);
  EXPECT_TRUE(Prints(Collect(), "retired 0, revived 0, deleted 1"));
  EXPECT_EQ(Stored() + " " + Garbage(), "012 0/0");
}

TEST_F(CollectCommand, ShowsThatItWaitsForALeaseAndKeepsOtherCollectorsOut) {
  const TestLease lease = TestLease::Open(api);
  Process waiting(Command({"--grace", "0"}));
  ASSERT_TRUE(Eventually([&] { return Garbage() == "2/0"; }));
  EXPECT_TRUE(
      Refuses(Collect({"--take-over", "--ttl", "1s"}),
              Cat("another collector is running on catalog default: process ", waiting.pid())));
  EXPECT_TRUE(Eventually([&] { return waiting.err().contains("1 leases to wait for"); }));
  EXPECT_TRUE(Prints(server.Cli({"status"}), "s; now waiting"));
  Refer("0123");
  ASSERT_TRUE(IsOk(lease.Close(api)));
  EXPECT_TRUE(Prints(waiting.Wait(), "retired 2, revived 1, deleted 1"));
}

TEST_F(CollectCommand, KillsItsDeletesWhenItDiesAndItsClaimsWaitForTheOperatorsWord) {
  DeleteBy(StartsAndHangs());
  Process collector(Command({"--grace", "0", "--ttl", "3s"}));
  const std::string deleting = HangingProcess();
  // Five renewals take longer than the ttl, so they must have moved the command's deadline.
  const uint64_t goal = Renewals() + 5;
  ASSERT_TRUE(Eventually([&] { return Renewals() > goal; }));
  ASSERT_THAT(ReadFile(deleting), HasSubstr("sleep"));
  collector.Stop(SIGKILL);
  EXPECT_TRUE(Eventually([&] { return ReadFile(deleting).empty(); }));

  DeleteBy(remove);
  const Outcome next = Collect({"--grace", "0", "--ttl", "1s"});
  EXPECT_TRUE(Prints(next, "deleted 0"));
  EXPECT_THAT(next.err, HasSubstr("stay claimed: 2"));
  EXPECT_TRUE(Prints(server.Cli({"status", "--check"}), "--take-over", 1));
  EXPECT_TRUE(Prints(Collect({"--take-over"}), "retired 0, revived 0, deleted 2"));
}

// The command has passed its digests on, as to a queue, and is frozen or killed before they go.
class LateDeletes : public CollectCommand, public testing::WithParamInterface<int> {
 public:
  // Returns whether a blob that is present has been lost.
  bool LoseABlob(const Strings& successors_options) {
    DeleteBy(Cat("cat >", gate, "; ", StartsAndHangs()));
    Process collector(Command({"--grace", "0", "--ttl", "2s"}));
    const std::string deleting = HangingProcess();
    kill(collector.pid(), GetParam());
    EXPECT_TRUE(Eventually([&] { return ReadFile(deleting).empty(); }));
    DeleteBy(remove);
    EXPECT_TRUE(Prints(CollectAtOnce(successors_options)));

    TestLease lease = TestLease::Open(api);
    Put("3");
    const bool is_added = lease.Add(api, Pick("3")).value().added() == 1;
    kill(collector.pid(), SIGCONT);
    EXPECT_NE(collector.Wait().exit_code, 0);
    MustExecute({"sh", "-c", remove}, {.input = ReadFile(gate)});
    return is_added && !Stored().contains('3');
  }
};

TEST_P(LateDeletes, LoseNothingSinceTheirClaimsAreKept) {
  EXPECT_FALSE(LoseABlob({}));
  EXPECT_EQ(Garbage(), "0/2");
}

TEST_P(LateDeletes, LoseABlobIfTheirClaimsAreNotKept) { EXPECT_TRUE(LoseABlob({"--take-over"})); }

INSTANTIATE_TEST_SUITE_P(OfACollector, LateDeletes, testing::Values(SIGSTOP, SIGKILL),
                         [](const auto& test) {
                           return test.param == SIGSTOP ? "Frozen" : "Killed";
                         });

TEST_F(CollectCommand, StopsDeletingAsSoonAsARenewalIsRefused) {
  DeleteBy(StartsAndHangs());
  // Only the refusal can end the command before the test does.
  Process collector(Command({"--grace", "0", "--ttl", "12s"}));
  const std::string deleting = HangingProcess();
  ASSERT_TRUE(Prints(server.Cli({"lease", "revoke", "--all"})));
  EXPECT_TRUE(Refuses(collector.Wait(), "it was revoked"));
  EXPECT_EQ(ReadFile(deleting), "");
}

TEST_F(CollectCommand, GivesADeleteAndAWholeRunALimitedTime) {
  DeleteBy(StartsAndHangs());
  EXPECT_TRUE(Refuses(CollectAtOnce({"--delete-timeout", "1s", "--ttl", "2s"}),
                      "longer than --delete-timeout"));
  EXPECT_TRUE(Prints(server.Cli({"status", "--check"}), "fell silent", 1));
  references = {"--referenced-command", "sleep 600"};
  EXPECT_TRUE(Refuses(Collect({"--max-life", "1s", "--ttl", "1s"}), "longest life"));
}

TEST_F(CollectCommand, FinishesItsBatchWhenItIsInterruptedAndCapsItsTtl) {
  DeleteBy(WaitsAtTheGate());
  Process collector(Command({"--grace", "0", "--batch-size", "1", "--ttl", "8760h"}));
  HangingProcess();
  EXPECT_EQ(db("SELECT ttl FROM artifact_bloom.collector_runs"), "00:05:00");
  db("UPDATE artifact_bloom.collector_progress SET task_began_at = now() - interval '61 seconds'");
  EXPECT_TRUE(Prints(server.Cli({"status", "--check"}), "has been deleting one batch", 1));
  kill(collector.pid(), SIGTERM);
  EXPECT_TRUE(Eventually([&] { return collector.err().contains("ending after"); }));
  WriteFile(gate, "");
  EXPECT_TRUE(Refuses(collector.Wait(), "interrupted"));
  EXPECT_EQ(Garbage(), "1/0");
  EXPECT_TRUE(Prints(server.Cli({"status", "--check"}), "ok"));
}

// PostgreSQL reads the offset of its clock from a file.
class ClockSteps : public CollectCommand {
 public:
  ClockSteps() {
    StepTo("+0");
    db.Stop();
    db.Start({"LD_PRELOAD=/usr/$LIB/faketime/libfaketime.so.1", "FAKETIME_NO_CACHE=1",
              "FAKETIME_DONT_FAKE_MONOTONIC=1", "FAKETIME_TIMESTAMP_FILE=" + folder / "offset"});
    EXPECT_TRUE(Eventually([&] { return api.Ask(Pick("0"), Latest()).ok(); }));
  }
  void StepTo(const std::string& offset) const {
    std::filesystem::rename(WriteFile(folder / "next", offset + "\n"), folder / "offset");
  }
  double Now() const { return Sql(db.url()).Number("SELECT extract(epoch FROM now())"); }
};

TEST_F(ClockSteps, ForwardLetNoSecondCollectorIn) {
  DeleteBy(WaitsAtTheGate());
  Process deleting(Command({"--grace", "0"}));
  HangingProcess();
  const double before = Now();
  StepTo("+35");
  ASSERT_GE(Now(), before + 35);
  DeleteBy(remove);
  EXPECT_TRUE(Refuses(CollectAtOnce(), "another collector is running"));
  EXPECT_EQ(Stored() + " " + Garbage(), "01234 0/2");
  WriteFile(gate, "");
  EXPECT_TRUE(Prints(deleting.Wait(), "deleted 2"));
}

TEST_F(ClockSteps, BackLetNoDeadCollectorOrLeaseHoldCollectionUp) {
  StepTo("+3600");
  TestLease::Open(api, 2);
  TestRun dead;
  dead.settings.set_ttl_seconds(1);
  ASSERT_TRUE(IsOk(dead.Begin(api)));
  const double before = Now();
  StepTo("+0");
  ASSERT_LT(Now(), before - 3000);
  EXPECT_TRUE(Prints(CollectAtOnce({"--max-wait", "60s"}), "deleted 2"));
}

}  // namespace

}  // namespace artifact_bloom
