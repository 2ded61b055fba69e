#include "tests/system/store_fixture.h"

// The database goes back to before a collection that deleted the blobs of 3 and 4.

namespace artifact_bloom {
namespace {

class CollectAfterRestore : public WithStore {
 public:
  void DeleteThreeAndFour() const { ASSERT_TRUE(Prints(CollectAtOnce(), "deleted 2")); }

  // A copy of the cluster's files, as a base backup or a replica that lags has them.
  void BackUpTheDisk() {
    db.Stop();
    MustExecute({"cp", "-a", db.data_folder(), folder / "disk"});
    db.Start();
    EXPECT_TRUE(Eventually([&] { return api.Ask(Pick("0"), Latest()).ok(); }));
  }
  void RestoreTheDisk() {
    db.Stop();
    std::filesystem::remove_all(db.data_folder());
    MustExecute({"cp", "-a", folder / "disk", db.data_folder()});
    db.Start();
  }

  // Its `latest` reads look at nothing but the catalog's row, and no notification reaches it.
  const Server& ServeAtRest() {
    const Server& resting = ServeWithoutPolling();
    for (int poll = 0; poll < 3; ++poll) resting->Ask({}, Latest()).IgnoreError();
    return resting;
  }

  // No read may say "present" in the meantime either.
  static void ExpectNoPresent(const Api& asked) {
    EXPECT_TRUE(Eventually([&] {
      const StatusOr<Answers> answers = asked.Ask(Pick("3"), Latest());
      EXPECT_FALSE(answers.ok());
      return answers.ok() || Cat(answers.status()).contains("was restored");
    }));
    for (const v1::Consistency& consistency : {Latest(), v1::Consistency(), At(1)})
      EXPECT_TRUE(
          FailsWith(asked.Ask(Pick("39"), consistency), StatusCode::kUnavailable, "was restored"));
    EXPECT_FALSE(asked.Has(Sample("a", 9), Latest()));
  }
  void ExpectRefusals() const {
    ExpectNoPresent(api);
    EXPECT_TRUE(FailsWith(TestLease::TryToOpen(api), StatusCode::kUnavailable, "was restored"));
    EXPECT_TRUE(Prints(server.Cli({"status", "--check"}), "was restored", 1));
    EXPECT_EQ(server.Metric("collection_restored"), 1);
  }
  void ExpectAgreement() const {
    EXPECT_EQ(State(), "012/012");
    EXPECT_TRUE(IsOk(TestLease::Open(api).Close(api)));
  }
};

TEST_F(CollectAfterRestore, OfADumpUnderRunningServersNothingIsPresentUntilARunAudits) {
  const Server& other = ServeWithoutPolling(kNoCache);
  // The dump is from before the first collection, so only the servers know that there was one.
  const std::string dump = db.Dump();
  DeleteThreeAndFour();
  db.Restore(dump);
  ExpectRefusals();
  ExpectNoPresent(other.api());

  const Strings with_store = store;
  DeleteBy(remove);
  EXPECT_TRUE(Refuses(Collect({"--force"}), "with a listing of the store"));
  store = with_store;
  EXPECT_TRUE(Refuses(Collect(), "marker is newer"));
  EXPECT_TRUE(Prints(Collect({"--adopt", "--json"}), R"("missing":2)"));
  ExpectAgreement();
  EXPECT_EQ(LiveIn(other.api()), "012");
  EXPECT_TRUE(Prints(Collect()));
}

TEST_F(CollectAfterRestore, OfADumpWithTheServersStoppedItsLeasesAreOver) {
  TestLease lease = TestLease::Open(api);
  const std::string dump = db.Dump();
  ASSERT_TRUE(IsOk(lease.Revoke(api)));
  DeleteThreeAndFour();
  server.Stop();
  db.Restore(dump);
  server.Start();
  ExpectRefusals();
  EXPECT_FALSE(lease.Ask(api, Pick("3")).ok());
  EXPECT_TRUE(FailsWith(lease.Renew(api), StatusCode::kAborted, "restored"));

  ASSERT_TRUE(Prints(server.Cli({"replace", "--from", chunks, "--layout", "{hex}"}), "removed 2"));
  ExpectAgreement();
  EXPECT_TRUE(FailsWith(lease.Close(api), StatusCode::kAborted, "revoked"));
}

TEST_F(CollectAfterRestore, OfADumpFromBeforeAnyLeaseTheFirstIsRefused) {
  const std::string dump = db.Dump();
  DeleteThreeAndFour();
  server.Stop();
  db.Restore(dump);
  server.Start();
  EXPECT_TRUE(FailsWith(TestLease::TryToOpen(api), StatusCode::kUnavailable, "was restored"));
  // With commands, the run first gives a collector that the database has forgotten time to stop.
  DeleteBy(remove, "ls " + chunks);
  EXPECT_TRUE(Prints(Collect({"--ttl", "1s"})));
  ExpectAgreement();
}

TEST_F(CollectAfterRestore, OfADiskRunningServersNoticeEvenIfTheyMayNotWrite) {
  db("CREATE ROLE r LOGIN; SELECT artifact_bloom.grant_access('r', 'reader')");
  const Server& reader = Start(db.url("r"), {"--read-only"});
  BackUpTheDisk();
  DeleteThreeAndFour();
  ASSERT_EQ(LiveIn(reader.api()), "012");
  kill(server.process().pid(), SIGSTOP);
  RestoreTheDisk();
  // The lost versions' numbers are used again.
  for (int i = 0; i < 3; ++i) Add("later", 1, i);
  ExpectNoPresent(reader.api());
  kill(server.process().pid(), SIGCONT);
  ExpectRefusals();
  ExpectNoPresent(Start(db.url()).api());

  EXPECT_TRUE(Refuses(Collect({"--adopt"}), "lacks 5 of the 8 digests"));
  ExpectNoPresent(api);
  EXPECT_TRUE(Prints(Collect({"--adopt", "--force"})));
  ExpectAgreement();
  EXPECT_EQ(LiveIn(reader.api()), "012");
}

TEST_F(CollectAfterRestore, OfADiskWithTheServersStoppedTheMarkerShowsItAndTheGraceStartsAfresh) {
  Upload("5678");
  Refer("0125678");
  ASSERT_TRUE(Prints(Collect(), "retired 2"));
  LetPass("2 days");
  Refer("01234567");
  BackUpTheDisk();
  ASSERT_TRUE(Prints(Collect(), "revived 2"));
  server.Stop();
  RestoreTheDisk();
  server.Start();
  const Server& resting = ServeAtRest();
  // A writer without a lease has heard that 3 and 4 are present, and has yet to write its manifest.
  Refer("0125678");
  EXPECT_TRUE(Refuses(Collect(), "marker is newer"));
  for (const Api* asked : {&api, &resting.api()})
    EXPECT_TRUE(
        FailsWith(asked->Ask(Pick("0"), Latest()), StatusCode::kUnavailable, "was restored"));
  for (const Strings& options : {Strings{"--adopt"}, {}})
    EXPECT_TRUE(Prints(Collect(options), "deleted 0"));
  EXPECT_EQ(State(), "0125678/012345678");
}

TEST_F(CollectAfterRestore, OfADumpOfTheSameVersionAServerAtRestNoticesItAndItsEnd) {
  const Server& resting = ServeWithoutPolling();
  const auto come_to_rest = [&] {
    for (int poll = 0; poll < 3; ++poll) resting->Ask({}, Latest()).IgnoreError();
  };
  come_to_rest();
  ASSERT_TRUE(IsOk(TestLease::Open(api).Close(api)));
  db.Restore(db.Dump());
  EXPECT_TRUE(FailsWith(resting->Ask(Pick("0"), Latest()), StatusCode::kUnavailable, "restored"));
  come_to_rest();
  ASSERT_TRUE(Prints(server.Cli({"replace", "--from", chunks, "--layout", "{hex}"}), "removed 0"));
  EXPECT_EQ(LiveIn(resting.api()), "01234");
}

TEST_F(CollectAfterRestore, OfADumpThatWasNeverCollectedAServerAtRestNoticesTheFirstRun) {
  const std::string dump = db.Dump();
  server.Stop();
  db.Restore(dump);
  server.Start();
  const Server& resting = ServeAtRest();
  ASSERT_EQ(LiveIn(resting.api()), "01234");
  for (const char digit : {'2', '3', '4'}) std::filesystem::remove(BlobPath(digit));
  EXPECT_TRUE(Refuses(Collect(), "lacks 3 of the 5 digests"));
  EXPECT_TRUE(FailsWith(resting->Ask(Pick("3"), Latest()), StatusCode::kUnavailable, "restored"));
}

TEST_F(CollectAfterRestore, IsNotAssumedWhenAServersVersionIsMerelyPruned) {
  ASSERT_TRUE(IsOk(TestLease::Open(api).Close(api)));
  const Server& behind = ServeWithoutPolling(kNoCache);
  Add("later", 2);
  Add("later", 2, 2);
  Prune();
  EXPECT_EQ(LiveIn(behind.api(), {}), "01234");
  EXPECT_TRUE(IsOk(TestLease::TryToOpen(behind.api())));
}

}  // namespace

}  // namespace artifact_bloom
