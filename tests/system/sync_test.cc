#include "tests/system/feed_fixture.h"

namespace artifact_bloom {
namespace {

using Syncs = Fed;

TEST_F(Syncs, ANewCatalogIsUnavailableOnEveryServerUntilItsFirstSync) {
  Store("012");
  const Server& bystander = Serve();
  HoldNext("list-type");
  const Feeder feeder = Feed();
  ASSERT_TRUE(IsHeld());
  ASSERT_TRUE(Replies(feeder.Announce(Sample("a")), 200));
  for (const Server* server : {&bystander, static_cast<const Server*>(&feeder.server)}) {
    for (const v1::Consistency& consistency : {Latest(), v1::Consistency(), At(0)})
      EXPECT_TRUE(FailsWith(server->api().Ask(Pick("1"), consistency), StatusCode::kUnavailable,
                            "first sync"));
  }
  EXPECT_THAT(bystander->GetStatus().value().problem(), HasSubstr("first sync"));
  Release();
  ASSERT_TRUE(feeder.Syncs(1));
  EXPECT_EQ(feeder.server->CountPresent(Samples("a", 10)), 3);
  EXPECT_EQ(bystander->CountPresent(Samples("a", 10), Latest()), 3);
  EXPECT_TRUE(Refuses(feeder.server.Cli({"catalog", "drop", "default", "--force"}), "--sync"));
}

TEST_F(Syncs, AWriteBeforeTheFeedIsRegisteredDoesNotPassForAFirstSync) {
  Store("012");
  db("CREATE ROLE w LOGIN");
  ASSERT_TRUE(Prints(Admin({"init", "--writer", "w"})));
  db.Stop();
  const Server& server = Start(db.url("w"), {"--sync", "default=s3://store", "--wait-for-database"},
                               bucket.AsEndpoint());
  db.Start();
  ASSERT_TRUE(Eventually([&] { return server.Cli({"status"}).out.contains("default"); }));
  EXPECT_TRUE(Refuses(server.Cli({"add", Sample("a", 9).Hex()}), "first sync"));
  EXPECT_TRUE(Refuses(server.Cli({"add", "--from", "-"}, HexLines(Pick("9"))), "first sync"));
  ASSERT_TRUE(Prints(Admin({"init", "--maintainer", "w"})));
  ASSERT_TRUE(Reaches(server, "sync_count_total", 1));
  EXPECT_EQ(server->CountPresent(Samples("a", 10), Latest()), 3);
}

TEST_F(Syncs, RepairDriftAndMakeNoVersionWithoutAny) {
  Store("0123");
  bucket.Put(RegistryKey(Sample("a", 9)), /*is_empty=*/true);
  const Feeder feeder = Feed(kOften);
  ASSERT_TRUE(feeder.Syncs(4));
  EXPECT_EQ(HeadVersion(), 1);
  Store("45");
  Collect("0");
  ASSERT_TRUE(feeder.SyncsAgain());
  EXPECT_EQ(feeder.Live(), "12345");
  const nlohmann::json feed = feeder.FeedStatus()["feed"];
  EXPECT_TRUE(feed["drift_added"] == 2 && feed["drift_removed"] == 1 &&
              feed["last_sync_skipped"] == 1)
      << feed;
  EXPECT_NEAR(feeder.server.Metric("sync_last_success_timestamp_seconds"),
              static_cast<double>(time(nullptr)), 60);
  EXPECT_TRUE(Prints(feeder.server.Cli({"status"}), "2 added and 1 removed since the first sync"));
}

TEST_F(Syncs, AListingThatFailsOrIsCutChangesNothing) {
  Store("0123");
  bucket.page_size = 2;
  const Feeder feeder = Feed(kOften);
  ASSERT_TRUE(feeder.Syncs(1));
  for (const auto& [answer, cause] :
       {std::pair(HttpResponse{403}, "403"),
        {{200, "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>"},
         "cut short"}}) {
    bucket.SetHook([answer](const std::string& request, HttpResponse& response) {
      if (request.contains("continuation-token")) response = answer;
    });
    ASSERT_TRUE(feeder.Reports(cause));
    Store("456789");
  }
  EXPECT_EQ(feeder.server.Metric("sync_failing"), 1);
  EXPECT_EQ(HeadVersion(), 1);
  bucket.SetHook(nullptr);
  ASSERT_TRUE(feeder.SyncsAgain());
  EXPECT_EQ(feeder.Live(), "0123456789");
  EXPECT_EQ(feeder.server.Metric("sync_failing"), 0);
}

TEST_F(Syncs, AMassRemovalStopsUnlessTheLimitAllowsIt) {
  Store("0123456");
  const Feeder cautious = Feed();
  ASSERT_TRUE(cautious.Syncs(1));
  cautious.server.Stop();
  Collect("01234");
  cautious.server.Start();
  ASSERT_TRUE(cautious.Reports("remove 5 of 7 digests"));
  const auto is_unavailable = [](const Server& server) {
    return FailsWith(server->Ask(Pick("0"), Latest()), StatusCode::kUnavailable, "blobs missing") &&
           absl::IsUnavailable(server->Ask(Pick("0")).status());
  };
  EXPECT_TRUE(is_unavailable(cautious.server));
  EXPECT_TRUE(is_unavailable(Start(db.url())));
  // The store is back, and the sync is tried again long before its interval is over.
  Store("01234");
  ASSERT_TRUE(cautious.Syncs(2));
  EXPECT_EQ(cautious.Live(), "0123456");
  Collect("01234");
  cautious.server.Stop();

  const Feeder bold = Feed(kOften + Strings{"--sync-max-removal", "100"});
  ASSERT_TRUE(bold.Syncs(3));
  EXPECT_EQ(bold.Live(), "56");
  HoldNext("list-type");
  ASSERT_TRUE(IsHeld());
  Collect("56");
  Release();
  ASSERT_TRUE(bold.Reports("is empty"));
  EXPECT_TRUE(is_unavailable(bold.server));
  // As the problem advises.
  ASSERT_TRUE(Prints(
      bold.server.Cli({"replace", "--catalog", "default", "--from", "/dev/null", "--force"})));
  EXPECT_TRUE(bold.SyncsAgain());
}

TEST_F(Syncs, AnUnmountedFolderIsNeverTakenForAnEmptyStore) {
  const std::filesystem::path mount = folder / "mount";
  std::filesystem::create_directory(mount);
  const Feeder feeder = Feed(kOften, mount);
  ASSERT_TRUE(feeder.Reports("is empty"));
  EXPECT_TRUE(FailsWith(feeder.server->Ask(Pick("0")), StatusCode::kUnavailable));

  for (const Digest& digest : Pick("01"))
    WriteFile(folder.path() / "disk/root" / RegistryKey(digest), "blob");
  std::filesystem::rename(folder / "disk", mount);
  ASSERT_TRUE(feeder.Syncs(1));
  // The registry's root is below the source, which only the listing has shown.
  WriteFile(mount / "root" / RegistryKey(Sample("a", 2)), "blob");
  EXPECT_TRUE(Replies(feeder.Post("registry", RegistryEvent(Sample("a", 2))), 200));
  EXPECT_EQ(feeder.Live(), "012");

  std::filesystem::rename(mount, folder / "disk");
  ASSERT_TRUE(feeder.Reports("cannot read folder"));
  EXPECT_TRUE(FailsWith(feeder.server->Ask(Pick("0"), Latest()), StatusCode::kUnavailable));
  std::filesystem::create_directory(mount);
  ASSERT_TRUE(feeder.Reports("is empty"));
  EXPECT_TRUE(Replies(feeder.Post("registry", RegistryEvent(Sample("a"), "delete")), 503, "mount"));
  EXPECT_EQ(db("SELECT live_count FROM artifact_bloom.catalogs"), "3");
  std::filesystem::rename(folder / "disk", mount);
  ASSERT_TRUE(feeder.SyncsAgain());
  EXPECT_EQ(feeder.Live(), "012");
}

TEST_F(Syncs, OneServerSyncsAtATimeAndAnotherTakesOverFromADeadOne) {
  Store("0");
  HoldNext("list-type");
  const Feeder first = Feed();
  ASSERT_TRUE(IsHeld());
  const Feeder second = Feed();
  ASSERT_TRUE(Eventually([&] { return second.FeedStatus()["feed"]["syncing"] == true; }));
  const std::string lease = "SELECT locked_until FROM artifact_bloom.feeds";
  const std::string before = db(lease);
  ASSERT_TRUE(Eventually([&] { return db(lease) != before; }));
  EXPECT_EQ(bucket.lists, 1);

  first.server.process().Stop(SIGKILL);
  Release();
  db("UPDATE artifact_bloom.feeds SET locked_until = now() + '1s'");  // Sooner than it would lapse.
  ASSERT_TRUE(second.Syncs(1));
  EXPECT_EQ(second.Live(), "0");
  EXPECT_EQ(bucket.lists, 2);
}

TEST_F(Syncs, ExpiredKeysAreRenewedFromTheCredentialsFile) {
  Store("0");
  std::atomic<int> valid = 1;
  bucket.SetHook([&](const std::string& request, HttpResponse& response) {
    if (!request.contains(Cat("Credential=id", valid.load())) ||
        !request.contains(Cat("token: s3cret", valid.load())))
      response = {400, "<Error><Code>ExpiredToken</Code></Error>"};
  });
  const auto issue = [&](int number) {
    return WriteFile(folder / "credentials",
                     Cat("[bloom]\naws_access_key_id = id", number,
                         "\naws_secret_access_key = s3cret\naws_session_token = s3cret", number));
  };
  const Feeder feeder =
      Feed(kOften + Strings{"--confirm-url",
                            "s3://store/docker/registry/v2/blobs/sha256/{hex:0:2}/{hex}/data"},
           "s3://store", {"AWS_SHARED_CREDENTIALS_FILE=" + issue(1), "AWS_PROFILE=bloom"});
  ASSERT_TRUE(feeder.Syncs(1));
  WriteFile(folder / "credentials", "[bloom]\naws_access_key_id = id2");
  ASSERT_TRUE(Eventually([&] { return feeder.server.log().contains("keeping the S3 keys"); }));
  EXPECT_TRUE(feeder.SyncsAgain());

  valid = 2;
  ASSERT_TRUE(feeder.Reports("ExpiredToken"));
  issue(2);
  Store("1");
  EXPECT_TRUE(Replies(feeder.Announce(Sample("a", 1)), 200));
  EXPECT_EQ(feeder.Live(), "01");
  EXPECT_TRUE(feeder.SyncsAgain());
  feeder.server.Stop();
  EXPECT_THAT(feeder.server.log(), Not(HasSubstr("s3cret")));
}

TEST_F(Syncs, CreateTheirCatalogAndRefuseWhatCannotWork) {
  const auto serve = [&](const Strings& options) {
    return Admin(
        Strings{"serve", "--listen", LoopbackAddress(FreePort()), "--metrics-listen", "off"} +
        options);
  };
  EXPECT_TRUE(Refuses(serve({"--sync", "a=/x", "--sync", "a=/y"}), "has two"));
  EXPECT_TRUE(Refuses(serve({"--sync", "a=ftp://x"}), "a folder or s3://"));
  EXPECT_TRUE(Refuses(serve({"--sync", "a="}), "a folder or s3://"));
  EXPECT_TRUE(Refuses(serve({"--sync", "a=/x", "--read-only"}), "--read-only"));
  db("CREATE TABLE blobs (digest text); CREATE ROLE m LOGIN");
  ASSERT_TRUE(Prints(Admin({"attach", "--table", "blobs", "--digest", "digest"})));
  EXPECT_TRUE(Refuses(serve({"--sync", "default=/x"}), "attached"));

  ASSERT_TRUE(Prints(Admin({"init", "--maintainer", "m"})));
  db.Stop();
  const Server& server = Start(db.url("m"), {"--sync", "images=s3://store", "--wait-for-database"},
                               bucket.AsEndpoint());
  db.Start();
  // A bucket that answers, and holds nothing, is no mistake.
  ASSERT_TRUE(Reaches(server, "sync_count_total", 1, "images"));
  EXPECT_FALSE(ApiFor(server, "images").Has(Sample("a")));
}

TEST_F(Syncs, FollowARestoreWithoutWaitingForTheInterval) {
  Store("012");
  const Feeder feeder = Feed();
  ASSERT_TRUE(feeder.Syncs(1));
  feeder.server.AwaitFilter();
  const std::string dump = db.Dump();
  Collect("0");
  Store("3");
  for (const Digest& digest : Pick("03")) ASSERT_TRUE(Replies(feeder.Announce(digest), 200));
  db.Restore(dump);
  ASSERT_TRUE(feeder.Syncs(2));
  EXPECT_EQ(feeder.Live(), "123");
}

TEST_F(Syncs, ListOnOneConnectionIfTheStoresRangesDoNotJoin) {
  for (const Digest& digest : Samples("a", 400)) bucket.Put(RegistryKey(digest));
  bucket.page_size = 20;
  bucket.starts_only_after_a_key = true;
  const Feeder feeder = Feed();
  ASSERT_TRUE(feeder.Syncs(1));
  EXPECT_EQ(feeder.server->CountPresent(Samples("a", 400), Latest()), 400);
  EXPECT_EQ(HeadVersion(), 1);
}

TEST_F(Syncs, OfOneSourceGoOnWhileOthersHang) {
  bucket.Put("c/" + RegistryKey(Sample("a")));
  bucket.SetHook([this](const std::string& request, HttpResponse& /*response*/) {
    if (!request.contains("prefix=c")) Eventually([&] { return is_released.load(); }, 5min);
  });
  const Feeder feeder =
      Feed({"--sync", "a=s3://store/a", "--sync", "b=s3://store/b"}, "s3://store/c");
  EXPECT_TRUE(feeder.Syncs(1));
  Release();
}

}  // namespace

}  // namespace artifact_bloom
