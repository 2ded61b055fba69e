#include "tests/system/fixture.h"

namespace artifact_bloom {
namespace {

// Versions 1 to 5 are in a dump; 6 to 10 will be lost, and their numbers used again.
class Restoring : public System {
 public:
  Restoring() {
    for (int i = 0; i < 5; ++i) Add("kept", 1, i);
    dump = db.Dump();
    for (int i = 0; i < 5; ++i) Add("lost", 1, i);
  }

  void RestoreAndDiverge() const {
    db.Restore(dump);
    for (int i = 0; i < 5; ++i) Add("new", 1, i);
    EXPECT_EQ(HeadVersion(), 10);
  }

  static void ExpectNewHistory(const Server& server, const Revision& lost,
                               const v1::Consistency& consistency) {
    EXPECT_EQ(server->CountPresent(Samples("new", 5), consistency), 5);
    EXPECT_EQ(server->CountPresent(Samples("lost", 5), consistency), 0);
    EXPECT_EQ(server->CountPresent(Samples("kept", 5), consistency), 5);
    for (const v1::Consistency& old : {At(10, lost.commit_id), AtLeast(10, lost.commit_id)}) {
      EXPECT_TRUE(FailsWith(server->Ask(Samples("absent", 1), old), StatusCode::kFailedPrecondition,
                            "lost"));
    }
  }

  std::string dump;
};

TEST_F(Restoring, IsNoticedByThePollByLatestAndByALookup) {
  const Server& polling = Serve();
  const Server& asked_latest = ServeWithoutPolling();
  const Server& asked_maybe = ServeWithoutPolling(kNoCache);
  const Revision lost = polling->Ask(Samples("lost", 1)).value().revision;
  RestoreAndDiverge();

  ExpectNewHistory(asked_latest, lost, Latest());
  EXPECT_THAT(asked_maybe->Ask(std::vector{Sample("lost"), Sample("new")}).value().exists,
              ElementsAre(0, 1));
  EXPECT_TRUE(Eventually([&] {
    return polling.Metric("filter_in_use") == 1 &&
           polling->Ask(Samples("new", 1, 4)).value().exists[0] == 1;
  }));
  ExpectNewHistory(polling, lost, {});
}

TEST_F(Restoring, VoidsTheSnapshotFileOfAServerThatWasDown) {
  Server& server = Serve({"--snapshot-dir", folder / "snapshots"});
  const Revision lost = server->Ask(Samples("lost", 1)).value().revision;
  server.Stop();
  RestoreAndDiverge();
  server.Start();
  ExpectNewHistory(server, lost, {});
  server.AwaitFilter();
  ExpectNewHistory(server, lost, {});
  EXPECT_EQ(server.Metric("snapshot_warm_start_count_total"), 0);
  EXPECT_THAT(server.log(), HasSubstr("snapshot file refused"));
}

TEST_F(Restoring, NeverShowsAHalfRestoredCatalog) {
  const Server& server = Serve();
  const Loop reader([&](uint64_t step) {
    const StatusOr<Answers> answers =
        server->Ask(Samples("kept", 5), step % 2 == 0 ? Latest() : v1::Consistency());
    EXPECT_TRUE(answers.ok() ? std::ranges::count(answers->exists, 1) == 5
                             : absl::IsUnavailable(answers.status()))
        << answers.status();
  });
  for (int i = 0; i < 3; ++i) {
    db.Restore(dump);
    reader.AwaitSteps(20);
  }
}

TEST_F(Restoring, IntoANewClusterGivesTheSameAnswers) {
  Remove("kept", 2);
  const Server& original = Serve();
  const Postgres other;
  other.Restore(db.Dump());
  Server& copy = Start(other.url());
  copy.AwaitFilter();
  std::vector<Digest> digests = Samples("kept", 6);
  std::ranges::copy(Samples("lost", 6), std::back_inserter(digests));
  for (uint64_t version = 0; version <= 11; ++version) {
    const Answers expected = original->Ask(digests, At(version)).value();
    EXPECT_EQ(copy->Ask(digests, At(version, expected.revision.commit_id)).value().exists,
              expected.exists);
  }
  EXPECT_EQ(copy->Update(Samples("next", 1)).value().version, 12);
  copy.Stop();
}

}  // namespace

}  // namespace artifact_bloom
