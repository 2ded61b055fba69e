#include <random>

#include "tests/system/feed_fixture.h"

namespace artifact_bloom {
namespace {

class Events : public Fed {
 public:
  // Its first sync is over, and it will do no other.
  Feeder LatestSnapshot(const Strings& options = {}, const std::string& source = "s3://store") {
    const double before =
        std::stod(db("SELECT coalesce(max(sync_count), 0) FROM artifact_bloom.feeds"));
    const Feeder feeder = Feed(options, source);
    EXPECT_TRUE(feeder.Syncs(before + 1));
    return feeder;
  }
};

TEST_F(Events, OfEverySenderRecordWhatTheStoreHoldsNow) {
  const std::string root = "my store+é/";
  const auto key = [&](int i) { return root + RegistryKey(Sample("a", i)); };
  bucket.Put(key(9));
  const Feeder feeder = LatestSnapshot({}, "s3://store/my store+é");
  for (int i = 0; i < 6; ++i) bucket.Put(key(i), /*is_empty=*/i == 5);
  const auto wrapped = [&](int i) {
    return Cat(
        R"({"detail-type": "Object Created", "detail": {"bucket": {"name": "store"}, "object": {"key": ")",
        key(i), R"("}}})");
  };
  EXPECT_TRUE(
      Replies(feeder.Post("s3", S3Event(key(0))), 200, R"({"added":1,"removed":0,"ignored":0,)"));
  // The commit came before the reply, and so did this server's own reads of it.
  EXPECT_TRUE(feeder.server->Has(Sample("a")));
  EXPECT_TRUE(Replies(feeder.Post("s3", S3Event(key(1), "store", "ObjectRemoved:Delete")), 200));
  EXPECT_TRUE(Replies(feeder.Post("s3", wrapped(2)), 200));
  EXPECT_TRUE(Replies(feeder.Post("s3", Cat("[", wrapped(3), ",", wrapped(3), ",", wrapped(5), ",",
                                            wrapped(6), "]")),
                      200, R"("added":1)"));
  EXPECT_TRUE(
      Replies(feeder.Post("registry", RegistryEvent(Sample("a", 4), "mount"),
                          {"Content-Type: application/vnd.docker.distribution.events.v1+json"}),
              200));
  EXPECT_TRUE(Replies(feeder.Post("registry", RegistryEvent(Sample("a", 4), "delete")), 200));
  EXPECT_EQ(feeder.Live(), "012349");

  // A blob stays for as long as it is in any of the places that blobs are known to be in.
  EXPECT_TRUE(
      Replies(feeder.Post("s3", S3Event(root + "copy/blobs/sha256/" + Sample("a").Hex())), 200));
  bucket.Delete(key(1));
  EXPECT_TRUE(Replies(feeder.Post("s3", S3Event(key(1))), 200, R"("removed":1)"));
  EXPECT_EQ(feeder.Live(), "02349");
  EXPECT_TRUE(Reaches(feeder.server, "event_last_timestamp_seconds", 1e9));
}

TEST_F(Events, AboutAnythingElseAreIgnoredAndChooseNoAddress) {
  bucket.Put("in/" + RegistryKey(Sample("a", 9)));
  const Feeder feeder = LatestSnapshot({}, "s3://store/in");
  const std::string blob = RegistryKey(Sample("a"));
  for (const std::string& body :
       {S3Event(blob), S3Event("inside/" + blob), S3Event("in/" + blob, "other"),
        S3Event("in/../" + blob), S3Event("in/%2e%2e/" + blob), S3Event("in//" + blob),
        S3Event("in/\r\n/" + blob),
        S3Event("in/docker/registry/v2/repositories/a/_layers/sha256/" + Sample("a").Hex() +
                "/link"),
        S3Event("in/ac/" + Sample("a").Hex()),
        S3Event("in/" + blob, "store", "s3:ObjectAccessed:Head"),
        std::string(R"({"Event": "s3:TestEvent"})")}) {
    EXPECT_TRUE(Replies(feeder.Post("s3", body), 200, R"("ignored":1)")) << body;
  }
  EXPECT_TRUE(
      Replies(feeder.Post("registry", RegistryEvent(Sample("a"), "pull")), 200, R"("ignored":1)"));
  EXPECT_TRUE(Replies(
      feeder.Post("registry", R"({"events": [{"action": "delete", "target": {"tag": "1"}}]})"),
      200));
  EXPECT_EQ(bucket.heads, 0);

  MockBucket elsewhere;
  EXPECT_TRUE(Replies(
      feeder.Post("registry", Cat(R"({"events": [{"action": "push", "target": {"digest": ")",
                                  Sample("a").Text(), R"(", "repository": "../x", "url": ")",
                                  elsewhere.endpoint(), R"(/store/x"}}]})")),
      200));
  EXPECT_EQ(elsewhere.heads + elsewhere.lists, 0);
  for (const std::string& body : {RegistryEvent(Sample("a")), std::string("{"),
                                  std::string(100'000, '[') + std::string(100'000, ']')})
    EXPECT_TRUE(Replies(feeder.Post("s3", body), 400, "not an S3 notification"));
  EXPECT_TRUE(
      Replies(HttpConnection(feeder.port).Post("/v1/catalogs/other/events/s3", S3Event(blob)), 400,
              "--sync"));
  EXPECT_EQ(HeadVersion(), 1);
}

TEST_F(Events, NeedAWriteTokenAndAreNotAcknowledgedWithoutACommit) {
  Store("09");
  const Feeder feeder =
      LatestSnapshot({"--tokens-file", WriteFile(folder / "tokens", "w write default\nr read *\n"),
                      "--write-timeout", "300ms"});
  Collect("0");
  const auto post = [&](const std::string& authorization) {
    return feeder.Post("s3", S3Event(RegistryKey(Sample("a"))),
                       {"Authorization: " + authorization});
  };
  EXPECT_TRUE(Replies(post(""), 401));
  EXPECT_TRUE(Replies(post("Bearer r"), 403));
  for (const int status : {403, 404}) {
    bucket.SetHook(
        [status](const std::string& /*request*/, HttpResponse& response) { response = {status}; });
    EXPECT_TRUE(Replies(post("Bearer w"), 503, "store"));
  }
  bucket.SetHook(nullptr);
  Sql holder(db.url());
  holder("BEGIN; SELECT artifact_bloom.add('default', '{}')");
  EXPECT_TRUE(Replies(post("Bearer w"), 503, "locked"));
  holder("ROLLBACK");
  EXPECT_EQ(feeder.server.Metric("event_failure_count_total"), 3);
  EXPECT_EQ(HeadVersion(), 1);
  EXPECT_TRUE(Replies(post("Basic Y2VwaDp3"), 200, R"("removed":1)"));  // ceph:w
}

TEST_F(Events, WithoutAPathAreToBeSentAgainUntilASyncHasShownWhereBlobsAre) {
  for (const Digest& digest : Pick("012")) bucket.Put("root/" + RegistryKey(digest));
  HoldNext("list-type");
  const Feeder feeder = Feed();
  ASSERT_TRUE(IsHeld());
  bucket.Delete("root/" + RegistryKey(Sample("a", 1)));
  for (const Digest& digest : Pick("01"))
    EXPECT_TRUE(Replies(feeder.Post("registry", RegistryEvent(digest)), 503, "again"));
  Release();
  ASSERT_TRUE(feeder.Syncs(1));
  EXPECT_TRUE(Replies(feeder.Post("registry", RegistryEvent(Sample("a"))), 200));
  EXPECT_EQ(feeder.Live(), "02");
}

// The later observation finds what the catalog says already, and so changes nothing.
TEST_F(Events, OfTwoObservationsOnTwoServersTheLaterWinsWhicheverEndsFirst) {
  Store("19");
  const Feeder slow = LatestSnapshot();
  const Feeder quick = LatestSnapshot();
  for (const bool is_catalogued : {false, true}) {
    const char* digit = is_catalogued ? "1" : "0";
    const Digest digest = Pick(digit).front();
    is_catalogued ? Collect(digit) : Store(digit);
    HoldNext(digest.Hex());
    auto stale = std::async(std::launch::async, [&] { return slow.Announce(digest); });
    ASSERT_TRUE(IsHeld());
    is_catalogued ? Store(digit) : Collect(digit);
    EXPECT_TRUE(Replies(quick.Announce(digest), 200));
    Release();
    EXPECT_TRUE(Replies(stale.get(), 200));
  }
  EXPECT_EQ(HeadVersion(), 1);
}

TEST_F(Events, AStaleObservationDoesNotUndoASyncNorAStaleListingAnEvent) {
  Store("1789");
  const Feeder feeder = LatestSnapshot();
  Store("0");
  HoldNext(Sample("a").Hex());
  auto stale = std::async(std::launch::async, [&] { return feeder.Announce(Sample("a")); });
  ASSERT_TRUE(IsHeld());
  Collect("0");
  LatestSnapshot().server.Stop();
  Release();
  EXPECT_TRUE(Replies(stale.get(), 200));
  EXPECT_EQ(feeder.Live(), "1789");

  Store("0");
  Collect("1");
  HoldNext("list-type");
  const Feeder history_reader = Feed();
  ASSERT_TRUE(IsHeld());
  Collect("0");
  Store("12");
  for (const Digest& digest : Pick("012")) EXPECT_TRUE(Replies(feeder.Announce(digest), 200));
  Release();
  ASSERT_TRUE(history_reader.Syncs(3));
  EXPECT_EQ(history_reader.Live(), "12789");
}

// A store changes at random, while two servers sync it over and over and get its events late,
// twice, out of order, or not at all.
class FeedModel : public Fed {
 public:
  static constexpr size_t kHot = 12;

  FeedModel() {
    for (const Digest& digest : Samples("filler", 200)) bucket.Put(RegistryKey(digest));
    bucket.page_size = 60;
    bucket.SetHook([count = std::make_shared<std::atomic<uint64_t>>()](
                       const std::string& /*request*/, HttpResponse& /*response*/) {
      std::this_thread::sleep_for(std::chrono::milliseconds(Sample("lag", ++*count).bytes[0] % 25));
    });
  }

  // Returns once every event that is not lost has been acknowledged.
  void Churn(const std::array<Feeder, 2>& pair, bool loses_events) {
    std::vector<std::jthread> deliveries;
    for (int change = 0; change < 25; ++change) {
      const size_t i = random() % kHot;
      stored[i] ^= 1;
      stored[i] == 1 ? bucket.Put(RegistryKey(hot[i])) : bucket.Delete(RegistryKey(hot[i]));
      for (uint64_t copies = (loses_events ? 0 : 1) + (random() % 2); copies > 0; --copies) {
        deliveries.emplace_back([&feeder = pair[random() % 2], digest = hot[i], lag = random() % 30,
                                 is_s3 = random() % 2 == 0] {
          std::this_thread::sleep_for(std::chrono::milliseconds(lag));
          EXPECT_TRUE(Eventually([&] {
            return (is_s3 ? feeder.Announce(digest)
                          : feeder.Post("registry", RegistryEvent(digest)))
                       .status == 200;
          }));
        });
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(random() % 8));
    }
  }

  std::mt19937_64 random{20'261'225};
  const std::vector<Digest> hot = Samples("hot", kHot);
  std::vector<uint8_t> stored = std::vector<uint8_t>(kHot);
};

TEST_F(FeedModel, EndsInTheRightCatalog) {
  const Strings options = {"--sync-interval", "1ms"};
  const std::array<Feeder, 2> pair = {Feed(options), Feed(options)};
  ASSERT_TRUE(pair[0].Syncs(1));
  for (int round = 0; round < 24 && !HasFailure(); ++round) {
    const bool loses_events = round % 8 == 7;
    Churn(pair, loses_events);
    if (loses_events) {
      const std::string count = "SELECT sync_count FROM artifact_bloom.feeds";
      ASSERT_TRUE(pair[0].Syncs(std::stod(db(count)) + 2));
    }
    // It is right at once, and no sync that is under way makes it wrong.
    const uint64_t version = HeadVersion();
    for (const Feeder& feeder : pair)
      EXPECT_EQ(feeder.server->Ask(hot, At(version)).value().exists, stored) << "round " << round;
    std::this_thread::sleep_for(100ms);
    EXPECT_EQ(HeadVersion(), version) << "round " << round;
  }
  EXPECT_GT(pair[0].server.Metric("sync_count_total"), 10);
  EXPECT_EQ(pair[1].server->CountPresent(Samples("filler", 200)), 200);
}

}  // namespace

}  // namespace artifact_bloom
