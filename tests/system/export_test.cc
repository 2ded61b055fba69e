#include <absl/strings/str_split.h>

#include "tests/system/attach_fixture.h"

namespace artifact_bloom {
namespace {

std::string SortedLines(std::vector<Digest> digests, std::string_view prefix = "") {
  std::ranges::sort(digests);
  std::string text;
  for (const Digest& digest : digests) text += Cat(prefix, digest.Text(), "\n");
  return text;
}

using Exports = Attached;

TEST_F(Exports, CopyACatalogAtOneVersionWhileItIsWritten) {
  Add("a", 30'000);
  const Server& server = Serve();
  ASSERT_TRUE(Prints(server.Cli({"catalog", "create", "copy"})));
  EXPECT_EQ(server.Cli({"export", "--catalog", "copy"}).exit_code, 0);
  // Each version swaps one digest for another.
  const Loop writer(
      [&](uint64_t i) { server->Update(Samples("b", 1, i), Samples("a", 1, i)).value(); });
  writer.AwaitSteps(5);

  EXPECT_TRUE(server.Cli({"export", "--at", "1"}).out == SortedLines(Samples("a", 30'000)));
  const Outcome latest = server.Cli({"export"});
  EXPECT_TRUE(Prints(server.Cli({"add", "--from", "-", "--catalog", "copy"}, latest.out),
                     "read 30000, added 30000"));
  const size_t swaps = ApiFor(server, "copy").CountPresent(Samples("b", 30'000));
  EXPECT_GE(swaps, 5);
  EXPECT_TRUE(Prints(server.Cli({"diff", "--from", "-", "--at", Cat(1 + swaps)}, latest.out)));
}

TEST_F(Exports, DiffPrintsEachSidesOwnDigests) {
  Add("a", 5);
  const Server& server = Serve();
  const Outcome same = server.Cli({"diff", "--from", "-"}, HexLines(Pick("4321000")));
  EXPECT_TRUE(Prints(same) && same.out.empty());
  const Outcome outcome = server.Cli({"diff", "--from", "-"}, HexLines(Pick("2345678955")));
  EXPECT_EQ(outcome.exit_code, 1);
  const Strings lines = absl::StrSplit(outcome.out, '\n');
  const Strings expected =
      absl::StrSplit(SortedLines(Pick("56789"), "+") + SortedLines(Pick("01"), "-"), '\n');
  EXPECT_THAT(lines, testing::UnorderedElementsAreArray(expected));
  EXPECT_TRUE(
      Refuses(server.Cli({"diff", "--from", "-"}, Sample("a").Hex() + "\nabc123\n"), "line 2"));
  EXPECT_TRUE(Refuses(server.Cli({"diff", "--from", "-", "--at", "9"}, Sample("a").Hex()),
                      "beyond the head"));
}

TEST_F(Exports, OneThatCannotBeWholePrintsNothing) {
  Add("a", 20'000);
  const Server& server = Serve();
  db("DELETE FROM artifact_bloom.digests WHERE digest = ANY (" + SqlSamples("a", 1) + ")");
  EXPECT_TRUE(Refuses(server.Cli({"export"}), "DATA_LOSS"));
  EXPECT_TRUE(Refuses(server.Cli({"changes", "--since", "0"}), "DATA_LOSS"));
}

TEST_F(Exports, OfAnAttachedCatalogHoldItsJournalOrAreRefused) {
  AttachBlobs(2);
  const Server& server = ServeWithoutPolling();
  Insert(2, 1);
  EXPECT_EQ(server.Cli({"export"}).out, SortedLines(Pick("012")));
  app("ALTER TABLE blobs DISABLE TRIGGER ALL");
  EXPECT_TRUE(Refuses(server.Cli({"export"}), "UNAVAILABLE"));
}

class Watches : public System {
 public:
  class Watch {
   public:
    Watch(const Api& api, uint64_t since, const std::string& commit_id = "")
        : context_(api.NewContext()) {
      v1::WatchRequest request;
      request.set_since_version(since);
      request.set_since_commit_id(commit_id);
      stream_ = v1::CatalogService::NewStub(api.channel)->Watch(context_.get(), request);
    }
    ~Watch() { context_->TryCancel(); }

    // With its parts joined.
    StatusOr<v1::WatchResponse> NextVersion() {
      v1::WatchResponse whole;
      for (v1::WatchResponse part; stream_->Read(&part);) {
        part.mutable_added()->insert(0, whole.added());
        part.mutable_removed()->insert(0, whole.removed());
        if (!part.continues()) return part;
        whole = part;
      }
      return FromGrpc(stream_->Finish());
    }

   private:
    std::unique_ptr<grpc::ClientContext> context_;
    std::unique_ptr<grpc::ClientReader<v1::WatchResponse>> stream_;
  };
};

TEST_F(Watches, ChangesPrintsVersionsInOrder) {
  Add("a", 2);
  Remove("a");
  Add("a", 2);
  Add("a", 2);
  const Server& server = Serve();
  const std::string later = SortedLines(Pick("0"), "2\t-") + SortedLines(Pick("0"), "3\t+");
  EXPECT_EQ(server.Cli({"changes", "--since", "0"}).out, SortedLines(Pick("01"), "1\t+") + later);
  EXPECT_EQ(server.Cli({"changes", "--since", "1"}).out, later);
  EXPECT_TRUE(Prints(server.Cli({"changes", "--since", "3"})));
  EXPECT_TRUE(Refuses(server.Cli({"changes", "--since", "4"}), "beyond the head"));
  EXPECT_TRUE(Refuses(server.Cli({"changes", "--since", "1", "--commit-id", std::string(32, '0')}),
                      "lost that history"));
  Prune();
  EXPECT_TRUE(Refuses(server.Cli({"changes", "--since", "1"}), "pruned"));
}

TEST_F(Watches, DeliverEveryVersionOnceThroughResumesOnEitherServer) {
  const std::array pair = {&Serve(), &Serve()};
  std::set<Digest> replayed;
  v1::WatchResponse last;
  const auto replay = [&](const Server& server, uint64_t until) {
    Watch watch(server.api(), last.catalog_version(), last.commit_id());
    while (last.catalog_version() < until) {
      const uint64_t expected = last.catalog_version() + 1;
      last = watch.NextVersion().value();
      ASSERT_EQ(last.catalog_version(), expected);
      for (const Digest& digest : AsDigests(last.added()))
        ASSERT_TRUE(replayed.insert(digest).second);
      for (const Digest& digest : AsDigests(last.removed())) ASSERT_EQ(replayed.erase(digest), 1);
    }
  };
  {
    const Loop small([&](uint64_t i) {
      pair[i % 2]->api().Update(Samples("a", 3, i % 7), Samples("a", 2, (i % 7) + 4)).value();
    });
    const Loop large([&](uint64_t i) { i % 2 == 0 ? Add("b", 20'000) : Remove("b", 17'000); });
    for (int round = 0; round < 4; ++round) replay(*pair[round % 2], last.catalog_version() + 5);
    large.AwaitSteps(1);
  }
  replay(*pair[0], HeadVersion());
  EXPECT_TRUE(SortedLines({replayed.begin(), replayed.end()}) == pair[1]->Cli({"export"}).out);
}

TEST_F(Watches, EndWhenTheHistoryIsLostOrTheCatalogGoes) {
  Add("a");
  const std::string dump = db.Dump();
  Add("b");
  const Server& server = Serve();
  Watch restored(server.api(), 1);
  ASSERT_TRUE(IsOk(restored.NextVersion()));
  db.Restore(dump);
  EXPECT_TRUE(FailsWith(restored.NextVersion(), StatusCode::kFailedPrecondition));

  Watch dropped(server.api(), 0);
  ASSERT_TRUE(IsOk(dropped.NextVersion()));
  db("SELECT artifact_bloom.drop_catalog('default', true); SELECT "
     "artifact_bloom.create_catalog('default');"
     "SELECT artifact_bloom.add('default', " +
     SqlSamples("c", 1) + ")");
  Add("d");
  EXPECT_TRUE(FailsWith(dropped.NextVersion(), StatusCode::kFailedPrecondition, "commit id"));
}

TEST_F(Watches, StalledOnesHoldNoConnectionAndDelayNobody) {
  Add("a", 150'000);
  Server& server = Serve({"--max-connections", "8"});
  std::list<Watch> stalled;
  for (int i = 0; i < 60; ++i) stalled.emplace_back(Api{LoopbackChannel(server.address())}, 0);
  Watch lively(server.api(), 1);
  for (int i = 0; i < 3; ++i) {
    const uint64_t version = server->Update(Samples("b", 1, i)).value().version;
    EXPECT_EQ(lively.NextVersion().value().catalog_version(), version);
  }
  EXPECT_EQ(server->CountPresent(Samples("a", 100'000), Latest()), 100'000);
  EXPECT_TRUE(Eventually([&] {
    return db("SELECT count(*) FROM pg_stat_activity WHERE state <> 'idle' AND pid <> "
              "pg_backend_pid() AND query LIKE '%list_changes%'") == "0";
  }));
  EXPECT_EQ(stalled.front().NextVersion().value().added().size(), 150'000 * Digest::kSize);
}

TEST_F(Watches, FollowGoesOnAfterARestartThatItDoesNotDelay) {
  Add("a");
  Server& server = Serve({"--drain-timeout", "1h"});
  const Process follower(
      {kProgram, "changes", "--since", "0", "--follow", "--server", server.address()});
  std::string expected = SortedLines(Pick("0"), "1\t+");
  ASSERT_TRUE(Eventually([&] { return follower.out() == expected; }));
  server.Stop();
  Remove("a");
  server.Start();
  expected += SortedLines(Pick("0"), "2\t-");
  EXPECT_TRUE(Eventually([&] { return follower.out() == expected; }))
      << follower.out() << follower.err();
}

}  // namespace

}  // namespace artifact_bloom
