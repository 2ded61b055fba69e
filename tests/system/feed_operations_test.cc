#include "tests/system/feed_fixture.h"
#include "tests/system/restic_fixture.h"

namespace artifact_bloom {
namespace {

using FeedOperations = Fed;

TEST_F(FeedOperations, ASyncOnRequestShowsItsChangesAndPassesTheLimitOnlyWithForce) {
  Store("0123");
  const Feeder feeder = Feed();
  const Server& server = feeder.server;
  ASSERT_TRUE(feeder.Syncs(1));
  Store("4");
  EXPECT_TRUE(Prints(server.Cli({"sync", "--dry-run"}), "dry run: listed 5, added 1, removed 0"));
  EXPECT_EQ(feeder.Live(), "0123");
  EXPECT_TRUE(Prints(server.Cli({"sync"}),
                     "listed 5, added 1, removed 0, skipped 0; catalog default is at version 2"));
  Collect("0123");
  EXPECT_THAT(server.Cli({"sync", "--dry-run"}).err, HasSubstr("a real run would be refused"));
  EXPECT_TRUE(Prints(server.Cli({"status", "--check"}), "ok"));
  EXPECT_TRUE(Refuses(server.Cli({"sync"}), "would remove 4 of 5"));
  EXPECT_TRUE(Prints(server.Cli({"status", "--check"}), "catalog default: the sync would", 1));
  EXPECT_THAT(
      server.Cli({"catalog", "list"}).out,
      testing::ContainsRegex("5 digests, .*, unavailable, last sync 20.*, problem: the sync"));
  EXPECT_TRUE(Prints(server.Cli({"sync", "--force", "--json"}), R"("removed":4)"));
  EXPECT_TRUE(Prints(server.Cli({"status", "--check"}), "ok"));
  Collect("4");
  EXPECT_TRUE(Refuses(server.Cli({"sync", "--force"}), "is empty"));
  EXPECT_TRUE(FailsWith(server->Ask(Pick("4")), StatusCode::kUnavailable, "blobs missing"));
}

TEST_F(FeedOperations, ASyncOnRequestListsAgainAfterAnotherServersOlderListing) {
  Store("0");
  const Feeder first = Feed();
  ASSERT_TRUE(first.Syncs(1));
  HoldNext("list-type");
  [[maybe_unused]] const Feeder second = Feed();
  ASSERT_TRUE(IsHeld());
  Store("1");
  Process sync({kProgram, "sync", "--server", first.server.address()});
  Release();
  EXPECT_TRUE(Prints(sync.Wait(), "listed 2"));
}

TEST_F(FeedOperations, EventsFollowTheFeedsLayouts) {
  const auto key = [](const std::string& model, int i) {
    return Cat(model, "/blobs/", Sample("a", i).Hex());
  };
  for (const std::string& path : {key("one", 0), key("two", 0), key("two", 1)}) bucket.Put(path);
  const Feeder feeder = Feed({"--layout", "*/blobs/{hex}"});
  ASSERT_TRUE(feeder.Syncs(1));
  const auto announce = [&](const std::string& path) { return feeder.Post("s3", S3Event(path)); };
  bucket.Put(key("one", 2));
  Store("3");
  EXPECT_TRUE(Replies(announce(key("one", 2)), 200, R"("added":1)"));
  EXPECT_TRUE(Replies(feeder.Announce(Sample("a", 3)), 200, R"("ignored":1)"));
  bucket.Delete(key("one", 0));
  EXPECT_TRUE(Replies(announce(key("one", 0)), 200, R"("removed":0)"));
  bucket.Delete(key("two", 0));
  EXPECT_TRUE(Replies(announce(key("two", 0)), 200, R"("removed":1)"));
  EXPECT_EQ(feeder.Live(), "12");
}

TEST_F(FeedOperations, FilesInAnUnknownLayoutAreShownAndAloneAreAnError) {
  bucket.Put("blobs/sha256-" + Sample("a", 5).Hex());
  const Feeder feeder = Feed(kOften);
  ASSERT_TRUE(feeder.Reports("--layout 'blobs/sha256-{hex}' would take it"));
  EXPECT_THAT(feeder.server->GetStatus()->problem(), Not(HasSubstr("/dev/null")));
  EXPECT_FALSE(feeder.server->Ask(Pick("5"), Latest()).ok());
  Store("0");
  ASSERT_TRUE(feeder.Syncs(1));
  EXPECT_TRUE(
      Prints(feeder.server.Cli({"status"}), "not followed    1 file is named like a digest"));
  EXPECT_EQ(feeder.server.Metric("sync_unmatched_files"), 1);
}

TEST_F(FeedOperations, EventsWithABadTokenAreAProblemUntilOneIsAccepted) {
  Store("0");
  const Feeder feeder =
      Feed({"--tokens-file", WriteFile(folder / "tokens", "good write *\nreader read *\n")});
  ASSERT_TRUE(feeder.Syncs(1));
  const auto post = [&](const std::string& token) {
    return feeder.Post("registry", RegistryEvent(Sample("a")), {"Authorization: Bearer " + token});
  };
  const Strings check = {"status", "--check", "--token", "reader"};
  EXPECT_TRUE(Replies(post("expired"), 401));
  EXPECT_TRUE(Replies(post("reader"), 403));
  EXPECT_TRUE(Prints(feeder.server.Cli(check), "events were refused", 1));
  EXPECT_EQ(feeder.server.Metric("event_refused_count_total"), 2);
  EXPECT_TRUE(Replies(post("good"), 200));
  EXPECT_TRUE(Prints(feeder.server.Cli(check), "ok"));
}

TEST_F(FeedOperations, AFeedThatNoServerHasIsAProblemUntilItIsEnded) {
  Store("0");
  const Feeder feeder = Feed();
  ASSERT_TRUE(feeder.Syncs(1));
  const Server& other = Serve();
  const Strings end = {"catalog", "end-feed", "default"};
  EXPECT_TRUE(Prints(other.Cli({"status", "--check"}), "ok"));
  EXPECT_TRUE(Refuses(feeder.server.Cli(end), "this server feeds"));
  EXPECT_THAT(Cat(Sql(db.url()).Try("SELECT artifact_bloom.end_feed('default')").status()),
              HasSubstr("had the feed of catalog default a moment ago"));
  feeder.server.Stop();
  db("UPDATE artifact_bloom.feeds SET heartbeat_at = heartbeat_at - interval '20 seconds'");
  EXPECT_TRUE(
      Prints(other.Cli({"status", "--check"}), "'artifact-bloom catalog end-feed default'", 1));
  EXPECT_EQ(other.Metric("sync_abandoned"), 1);
  EXPECT_TRUE(Prints(other.Cli(end), "is no longer fed"));
  EXPECT_TRUE(Prints(other.Cli({"status", "--check"}), "ok"));
  EXPECT_TRUE(Prints(other.Cli(end), "has no feed"));
  EXPECT_TRUE(Prints(other.Cli({"collect", "--referenced-command", "echo " + Sample("a").Hex(),
                                "--delete-command", "false"})));
}

TEST_F(FeedOperations, AResticRepositoryOnDiskIsFollowed) {
  Restic restic(folder / "repository");
  const Feeder feeder =
      Feed({"--layout", Restic::kLayout, "--sync-max-removal", "100"}, folder / "repository");
  restic.ExpectFollowedBy(feeder.server, "default");
  EXPECT_TRUE(Refuses(feeder.server.Cli({"check", "--from", folder / "repository/data"}),
                      "--layout '{hex:0:2}/{hex}' would take them"));
}

TEST_F(FeedOperations, AFolderConfirmsByAFileTemplate) {
  Add("a", 3);
  const Server& server =
      Serve({"--confirm-url", "file://" + folder / "my%20store/{hex:0:2}/{hex}"});
  EXPECT_TRUE(FailsWith(server->Ask(Pick("012")), StatusCode::kUnavailable, "check the mount"));
  for (const auto& [i, content] : {std::pair(0, "blob"), {1, ""}}) {
    const std::string hex = Sample("a", i).Hex();
    WriteFile(folder / Cat("my store/", hex.substr(0, 2), "/", hex), content);
  }
  EXPECT_EQ(DigitsOf(server->Ask(Pick("012")).value().exists), "0");
  EXPECT_TRUE(
      Refuses(Admin({"serve", "--listen", "127.0.0.1:0", "--confirm-url", "file://a/{hex}"}),
              "must be absolute"));
}

}  // namespace
}  // namespace artifact_bloom

#include "tests/system/restic_fixture.h"
