#include "tests/system/collection_fixture.h"

namespace artifact_bloom {
namespace {

// The store is a folder with a file for each of the digests 0 to 5. The last was never added.
class CollectCommand : public Collected {
 public:
  CollectCommand() {
    for (const Digest& digest : Samples("a", 6)) WriteFile(store + "/" + digest.Hex(), "blob");
    Refer("012");
  }

  void Refer(std::string_view digits) const {
    WriteFile(folder / "references", HexLines(Pick(digits)));
  }
  std::string Stored() const {
    std::vector<Digest> digests;
    for (const auto& entry : std::filesystem::directory_iterator(store))
      digests.push_back(ParseDigestText(entry.path().filename().string()).value());
    return Digits(digests);
  }

  Strings Command(const Strings& options = {}) const {
    return Strings{
               kProgram, "collect",          "--server", server.address(), "--referenced-command",
               list,     "--delete-command", remove} +
           options;
  }
  Outcome Collect(const Strings& options = {}) const { return Execute(Command(options)); }

  // A delete command whose work is in a grandchild, which writes its process id and then waits.
  std::string StartsAndHangs() const {
    return Cat("cat >/dev/null; sh -c 'echo $$ >", folder / "pid", "; exec sleep 600' | cat");
  }
  std::string HangingProcess() const {
    EXPECT_TRUE(Eventually([&] { return ReadFile(folder / "pid").ends_with('\n'); }));
    return Cat("/proc/", std::stoi(ReadFile(folder / "pid")), "/cmdline");
  }

  const std::string store = folder / "store";
  std::string list = "cat " + folder / "references";
  std::string remove = Cat("cd ", store, " && xargs rm -f");
};

TEST_F(CollectCommand, DeletesWhatNothingRefersToAndWithAListingOfTheStoreWhatWasNeverAdded) {
  const Strings with_store = {"--stored-command", "ls " + store};
  EXPECT_TRUE(Prints(Collect(with_store + Strings{"--dry-run"}), "would retire 3"));
  EXPECT_EQ(LiveIn(api) + "/" + Stored(), "01234/012345");
  EXPECT_TRUE(Prints(Collect(), "retired 2, revived 0, deleted 2"));
  EXPECT_EQ(LiveIn(api) + "/" + Stored(), "012/0125");
  EXPECT_TRUE(Prints(Collect(with_store + Strings{"--json"}), R"("revived":0,"deleted":1)"));
  EXPECT_TRUE(Prints(Collect(with_store), "retired 0, revived 0, deleted 0"));
  EXPECT_EQ(LiveIn(api) + "/" + Stored(), "012/012");
}

TEST_F(CollectCommand, DeletesNothingIfEitherListingFailsOrIsCut) {
  const std::string whole = list;
  const std::vector<std::pair<std::string, std::string>> faults = {
      {whole + "; exit 3", "exited with 3"},
      {"(" + whole + "; exit 4) | sort", "exited with 4"},
      {whole + "; kill -9 $$", "exited with 137"},
      {whole + " | head -c 150", "line 3"},
      {whole + " | gzip | head -c 60", "the output of --referenced-command"},
      {Cat(whole, "; echo '# ", Sample("a", 3).Hex(), "'"), "may be references too"},
      {"true", "is empty"},
      {whole + " | sed -n 1p", "more than half"}};
  for (const bool is_second : {false, true}) {
    for (const auto& [faulty, cause] : faults) {
      // The first listing of a run makes the folder, and the second finds it.
      const std::string seen = folder / "seen";
      std::filesystem::remove(seen);
      list = is_second
                 ? Cat("if mkdir ", seen, " 2>/dev/null; then ", whole, "; else ", faulty, "; fi")
                 : faulty;
      // The second listing can take only what the first has retired.
      if (is_second && cause == "more than half") continue;
      EXPECT_TRUE(Refuses(Collect(), cause)) << faulty;
      EXPECT_EQ(Stored(), "012345");
    }
    EXPECT_EQ(LiveIn(api), is_second ? "012" : "01234");
  }
  list = whole;
  Refer("0123");
  EXPECT_TRUE(Prints(Collect(), "retired 0, revived 1, deleted 1"));
}

TEST_F(CollectCommand, NeedsForceForAnEmptyListingOrOverHalfAlsoAcrossRuns) {
  Refer("0");
  EXPECT_THAT(Collect({"--dry-run"}).err, HasSubstr("would be refused"));
  const TestLease lease = TestLease::Open(api);
  const Outcome impatient = Collect({"--force", "--max-wait", "0s"});
  EXPECT_TRUE(Prints(impatient, "retired 4, revived 0, deleted 0"));
  EXPECT_THAT(impatient.err, HasSubstr("still open: 1"));
  ASSERT_TRUE(IsOk(lease.Close(api)));
  EXPECT_TRUE(Refuses(Collect(), "4 of 5 digests"));
  Refer("");
  EXPECT_TRUE(Prints(Collect({"--force"}), "retired 1, revived 0, deleted 5"));
}

TEST_F(CollectCommand, LeavesAFailedDeleteClaimedForTheNextRun) {
  const std::string working = remove;
  remove = Cat("grep -v ", Sample("a", 3).Hex(), " | (", working, ")");
  EXPECT_TRUE(Refuses(Collect({"--batch-size", "1", "--ttl", "1s"}), "1 stay claimed"));
  EXPECT_EQ(Stored() + " " + Garbage(), "01235 0/1");
  remove = working;
  EXPECT_TRUE(Prints(Collect(), "retired 0, revived 0, deleted 1"));
  EXPECT_EQ(Stored() + " " + Garbage(), "0125 0/0");
}

TEST_F(CollectCommand, ShowsThatItWaitsForALeaseAndKeepsOtherCollectorsOut) {
  const TestLease lease = TestLease::Open(api);
  Process waiting(Command({"--ttl", "4s"}));
  ASSERT_TRUE(Eventually([&] { return Garbage() == "2/0"; }));
  EXPECT_TRUE(Refuses(
      Collect(), Cat("another collector is running on catalog default: process ", waiting.pid())));
  EXPECT_TRUE(Eventually([&] { return waiting.err().contains("1 leases to wait for"); }));
  Refer("0123");
  ASSERT_TRUE(IsOk(lease.Close(api)));
  EXPECT_TRUE(Prints(waiting.Wait(), "retired 2, revived 1, deleted 1"));
}

TEST_F(CollectCommand, KillsItsDeletesWhenItDiesAndItsSuccessorFinishesThem) {
  const std::string working = std::exchange(remove, StartsAndHangs());
  Process collector(Command({"--ttl", "1s"}));
  const std::string deleting = HangingProcess();
  // Renewals move the command's deadline.
  std::this_thread::sleep_for(1500ms);
  ASSERT_THAT(ReadFile(deleting), HasSubstr("sleep"));
  collector.Stop(SIGKILL);
  EXPECT_TRUE(Eventually([&] { return ReadFile(deleting).empty(); }));
  remove = working;
  EXPECT_TRUE(Prints(Collect(), "retired 0, revived 0, deleted 2"));
}

TEST_F(CollectCommand, HasItsDeletesKilledAtTheDeadlineWhileItIsFrozen) {
  remove = StartsAndHangs();
  Process collector(Command({"--ttl", "1s"}));
  const std::string deleting = HangingProcess();
  kill(collector.pid(), SIGSTOP);
  EXPECT_TRUE(Eventually([&] { return ReadFile(deleting).empty(); }));
  kill(collector.pid(), SIGCONT);
  EXPECT_TRUE(Refuses(collector.Wait(), "killed at its deadline"));
  EXPECT_EQ(Garbage(), "0/2");
}

}  // namespace

}  // namespace artifact_bloom
