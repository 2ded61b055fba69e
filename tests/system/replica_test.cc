#include "tests/system/fixture.h"

namespace artifact_bloom {
namespace {

class Replicas : public System {
 public:
  void AwaitReplica(uint64_t version) const {
    ASSERT_TRUE(Eventually(
        [&] { return replica("SELECT version FROM artifact_bloom.catalogs") == Cat(version); }));
  }

  Postgres replica{Postgres::ReplicaOf{db}};
};

TEST_F(Replicas, TakeLookupsAndScansUntilTheyDie) {
  AwaitReplica(Add("a", 100));

  Proxy primary(db.port());
  primary.CutAfter("scan_pages", 1);
  Server& server =
      Start(Postgres::UrlAt(primary.port()), kNoCache + Strings{"--replica", replica.url()});
  server.AwaitFilter();
  primary.CutAfter(".lookup(", 1);
  primary.CutAll();
  EXPECT_TRUE(Eventually([&] {
    const StatusOr<Answers> answers = server->Ask(Samples("a", 200));
    return answers.ok() && std::ranges::count(answers->exists, 1) == 100;
  }));

  primary.CutAfter("", 0);
  replica.Freeze();
  EXPECT_EQ(server->CountPresent(Samples("a", 200)), 100);
  replica.Thaw();
  replica.Stop();
  EXPECT_EQ(server->CountPresent(Samples("a", 200)), 100);
  EXPECT_TRUE(IsOk(server->Rebuild()));
  server.Stop();
}

TEST_F(Replicas, OnePausedAVersionBehindGivesNoWrongAnswer) {
  AwaitReplica(Add("a", 2));
  const Server& server = Serve(kNoCache + Strings{"--replica", replica.url()});
  replica("SELECT pg_wal_replay_pause()");
  ASSERT_TRUE(
      Eventually([&] { return replica("SELECT pg_get_wal_replay_pause_state()") == "paused"; }));
  db(Cat("SELECT artifact_bloom.update('default', ", SqlSamples("a", 1, 2), ", ",
         SqlSamples("a", 1), ")"));
  for (int pass = 0; pass < 2; ++pass) {
    for (const v1::Consistency& consistency : {Latest(), v1::Consistency(), AtLeast(2), At(2)}) {
      EXPECT_THAT(server->Ask(Samples("a", 3), consistency).value().exists, ElementsAre(0, 1, 1));
    }
    ASSERT_TRUE(IsOk(server->Rebuild()));
  }
  EXPECT_EQ(replica("SELECT version FROM artifact_bloom.catalogs"), "1");
  EXPECT_EQ(server.Metric("snapshot_lost_history_count_total"), 0);
}

TEST_F(Replicas, AFailoverThatLosesCommitsIsNoticedUnderLoad) {
  AwaitReplica(Add("kept", 10));
  Server& server = Start(Cat("postgresql://postgres@", LoopbackAddress(replica.port()), ",",
                             LoopbackAddress(db.port()), "/postgres"));
  server.AwaitFilter();
  replica("ALTER SYSTEM SET primary_conninfo = ''");
  replica("SELECT pg_reload_conf()");
  ASSERT_TRUE(Eventually([&] { return db("SELECT count(*) FROM pg_stat_replication") == "0"; }));
  const Revision lost = server->Update(Samples("lost", 1)).value();
  {
    // Each history has its own version 2, and a reply must be true of the one that it names.
    const Loop reader([&](uint64_t step) {
      const auto answers = server->Ask(std::vector{Sample("kept"), Sample("lost"), Sample("new")},
                                       step % 2 == 0 ? Latest() : v1::Consistency());
      if (absl::IsUnavailable(answers.status())) return;
      const bool is_lost = answers.value().revision == lost;
      EXPECT_THAT(answers->exists,
                  ElementsAre(1, is_lost, !is_lost && answers->revision.version == 2));
    });
    reader.AwaitSteps(50);
    db.Stop();
    replica("SELECT pg_promote()");
    replica(Cat("SELECT artifact_bloom.add('default', ", SqlSamples("new", 1), ")"));
    EXPECT_TRUE(Reaches(server, "snapshot_lost_history_count_total", 1));
    server.AwaitFilter();
    reader.AwaitSteps(50);
  }
  EXPECT_THAT(server->Ask(std::vector{Sample("lost"), Sample("new")}, Latest()).value().exists,
              ElementsAre(0, 1));
  EXPECT_TRUE(FailsWith(server->Ask(Samples("x", 1), AtLeast(2, lost.commit_id)),
                        StatusCode::kFailedPrecondition));
  EXPECT_EQ(server->Update(Samples("next", 1)).value().version, 3);
  server.Stop();
}

}  // namespace

}  // namespace artifact_bloom
