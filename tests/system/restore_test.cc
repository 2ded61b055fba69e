#include "artifact_bloom/v1/lease.grpc.pb.h"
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

TEST_F(Restoring, InvalidatesTheSnapshotFileOfAServerThatWasDown) {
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
  std::array<std::atomic<uint64_t>, 2> answered{};
  const Loop reader([&](uint64_t step) {
    const StatusOr<Answers> answers =
        server->Ask(Samples("kept", 5), step % 2 == 0 ? Latest() : v1::Consistency());
    EXPECT_TRUE(answers.ok() ? std::ranges::count(answers->exists, 1) == 5
                             : absl::IsUnavailable(answers.status()))
        << answers.status();
    if (answers.ok()) ++answered[step % 2];
  });
  for (int i = 0; i < 3; ++i) {
    db.Restore(dump);
    // Refusing every read would be safe too, so both kinds must be answered after each restore.
    for (const auto& count : answered) {
      const uint64_t goal = count + 10;
      EXPECT_TRUE(Eventually([&] { return count >= goal; }));
    }
  }
}

TEST_F(Restoring, ByTheManualsRecipeUndoesLaterWritesAndEndsLeases) {
  const std::string manual = ReadFile(SOURCE_DIR "/docs/backups.md");
  const Server& server = Serve();
  const auto run_block_after = [&](const std::string& heading) {
    const size_t start = manual.find("```sh\n", manual.find(heading)) + 6;
    MustExecute(
        {"sh", "-ec",
         Cat("cd \"$0\"; PATH=$1:$2:$PATH\n",
             manual.substr(start, manual.find("```", start) - start)),
         folder.path(), BINARY_DIR, Postgres::Program("")},
        {.environment = {"DATABASE=" + db.url(), "ARTIFACT_BLOOM_SERVER=" + server.address()}});
  };
  ASSERT_TRUE(IsOk(server->Call(&v1::LeaseService::Stub::OpenLease, {})));
  run_block_after("# Backups");
  Add("after", 2);
  Remove("kept", 1);
  // The store has lost one of the blobs that the backup lists, and has got one that it does not.
  for (const Digest& digest : {Sample("after"), Sample("kept", 1)})
    WriteFile(folder / ("chunks/" + digest.Hex()), "blob");
  WriteFile(folder / "manifests/backup", Sample("after").Hex() + "\n" + Sample("kept", 1).Hex());
  ASSERT_TRUE(Prints(server.Cli({"collect", "--store", folder / "chunks", "--layout", "{hex}",
                                 "--references", folder / "manifests", "--force"})));
  run_block_after("## Restoring");
  EXPECT_THAT(server->Ask(Samples("kept", 2), Latest()).value().exists, ElementsAre(0, 1));
  EXPECT_THAT(server->Ask(Samples("after", 2), Latest()).value().exists, ElementsAre(1, 0));
  EXPECT_EQ(db("SELECT count(*) FROM artifact_bloom.leases WHERE ended_at IS NULL"), "0");
}

TEST_F(Restoring, OverASchemaInUseAddsNoDigests) {
  const std::string plain = MustExecute({Postgres::Program("pg_dump"), db.url()});
  const Postgres other;
  MustExecute({kProgram, "init", "--database", other.url()});
  const Outcome fed = Execute({Postgres::Program("psql"), "-X", other.url()}, {.input = plain});
  EXPECT_THAT(fed.err, HasSubstr("would mix two states"));
  EXPECT_EQ(other("SELECT count(*) FROM artifact_bloom.digests"), "0");
}

TEST_F(Restoring, ACatalogWhoseRowsAndCountDisagreeIsRefusedUntilTheyAgree) {
  const Server& running = Serve();
  db("INSERT INTO artifact_bloom.digests (catalog_id, digest, added_version) "
     "SELECT id, sha256('stray'), 1 FROM artifact_bloom.catalogs");
  EXPECT_TRUE(FailsWith(running->Rebuild(), StatusCode::kDataLoss));
  const Server& started = Start(db.url());
  for (const Server* server : {&running, &started}) {
    EXPECT_TRUE(Eventually(
        [&] { return Cat((*server)->Ask(Samples("kept", 1)).status()).contains("damaged"); }));
    for (const v1::Consistency& consistency : {Latest(), At(3)}) {
      EXPECT_TRUE(FailsWith((*server)->Ask(Samples("kept", 1), consistency),
                            StatusCode::kUnavailable, "it has 11 digests"));
    }
  }
  db.Restore(dump);
  for (const Server* server : {&running, &started})
    EXPECT_TRUE(Eventually([&] { return (*server)->Ask(Samples("kept", 1), Latest()).ok(); }));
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
