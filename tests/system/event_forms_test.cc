#include "tests/system/feed_fixture.h"

// Events as their senders wrap and encode them, about stores of any shape.

namespace artifact_bloom {
namespace {

using nlohmann::json;

class EventForms : public Fed {
 public:
  // Without any encoding.
  static std::string RawEvent(const std::string& key) {
    const json record = {{"s3", {{"bucket", {{"name", "store"}}}, {"object", {{"key", key}}}}}};
    return json{{"Records", json::array({record})}}.dump();
  }
  static std::string KeyIn(const std::string& folder, int i) {
    return Cat(folder, "/cas/", Sample("a", i).Hex());
  }
};

TEST_F(EventForms, AreReadThroughTheWrappingsOfSqsAndSns) {
  Store("9");
  const Feeder feeder = Feed();
  ASSERT_TRUE(feeder.Syncs(1));
  Store("01234");
  const auto event = [](int i) { return S3Event(RegistryKey(Sample("a", i))); };
  const auto by_sns = [&](int i) { return json{{"Type", "Notification"}, {"Message", event(i)}}; };
  for (const json& body :
       {json{{"Records", json::array({{{"body", event(0)}}})}},
        json{{"Messages", json::array({{{"Body", by_sns(1).dump()}}})}},
        json::array({json::parse(event(2))}), json::array({{{"body", json::parse(event(3))}}})}) {
    EXPECT_TRUE(Replies(feeder.Post("s3", body.dump()), 200, R"("added":1)")) << body;
  }
  EXPECT_TRUE(Replies(feeder.Post("s3", by_sns(4).dump(),
                                  {"Content-Type: text/plain; charset=UTF-8",
                                   "x-amz-sns-message-type: Notification"}),
                      200, R"("added":1)"));
  EXPECT_EQ(feeder.Live(), "012349");
}

TEST_F(EventForms, ThatAreNotUnderstoodAreNeverAcknowledged) {
  Store("9");
  const Feeder feeder = Feed();
  for (const auto& [body, cause] : std::vector<std::pair<std::string, std::string>>{
           {R"({"detail": {"requestParameters": {"bucketName": "store", "key": "k"}}})",
            "CloudTrail"},
           {R"({"Records": [{"userIdentity": {}, "requestParameters": {}}]})", "CloudTrail"},
           {R"({"Type": "SubscriptionConfirmation", "Message": "You have chosen"})", "SNS"},
           {R"({"Records": [{"body": "hello"}]})", "not an S3 notification"},
           {R"({"Records": [{"s3": 1}]})", "not an S3 notification"},
           {R"([{"detail": {}}])", "not an S3 notification"}}) {
    EXPECT_TRUE(Replies(feeder.Post("s3", body), 400, cause)) << body;
  }
  EXPECT_TRUE(Replies(feeder.Post("registry", R"({"events": [{"id": "1"}]})"), 400, "action"));
}

TEST_F(EventForms, FindAKeyWhetherOrNotItsSenderEncodesIt) {
  Store("9");
  const Feeder feeder = Feed();
  ASSERT_TRUE(feeder.Syncs(1));
  int i = 0;
  for (const auto& [stored, sent] : {std::pair("c++", "c++"),
                                     {"c++", "c%2B%2B"},
                                     {"a b", "a+b"},
                                     {"100%", "100%25"},
                                     {"a%20b", "a%20b"},
                                     {"é+", "%C3%A9+"}}) {
    bucket.Put(KeyIn(stored, i));
    EXPECT_TRUE(Replies(feeder.Post("s3", RawEvent(KeyIn(sent, i++))), 200)) << sent;
  }
  EXPECT_EQ(feeder.Live(), "0123459");
}

TEST_F(EventForms, ABlobStaysWhileAnyOfManyFoldersHasIt) {
  for (const int folders : {12, 50}) {
    for (int i = 0; i < folders; ++i) bucket.Put(KeyIn(Cat("team-", 100 + i), 9));
    const auto first = [](int i) { return KeyIn("team-100", i); };
    for (const std::string& key : {first(0), first(1), KeyIn(Cat("team-", 99 + folders), 0)})
      bucket.Put(key);
    const Feeder feeder = Feed();
    ASSERT_TRUE(
        Eventually([&] { return feeder.Syncs(folders == 12 ? 1 : 2) && feeder.Live() == "019"; }));
    for (const int i : {0, 1}) {
      bucket.Delete(first(i));
      EXPECT_TRUE(Replies(feeder.Post("s3", S3Event(first(i))), 200));
      EXPECT_THAT(feeder.Live(), testing::StartsWith("0"));
    }
    // With too many folders to look in, a sync settles it, long before its interval has passed.
    EXPECT_TRUE(Eventually([&] { return feeder.Live() == "09"; }));
    feeder.server.Stop();
  }
}

TEST_F(EventForms, AreRecordedUnderAPolicyThatAllowsOnePrefix) {
  for (const int i : {0, 8, 9}) bucket.Put(KeyIn("in", i));
  bucket.SetHook([](const std::string& request, HttpResponse& response) {
    if (!request.contains("/store/in/") && !request.contains("prefix=in%2F")) response = {403};
  });
  const Feeder feeder = Feed({}, "s3://store/in");
  ASSERT_TRUE(feeder.Syncs(1));
  bucket.Delete(KeyIn("in", 0));
  EXPECT_TRUE(Replies(feeder.Post("s3", S3Event(KeyIn("in", 0))), 200, R"("removed":1)"));
}

TEST_F(EventForms, OnTheirWayDuringASyncAreNotTakenForLost) {
  Store("89");
  const Feeder feeder = Feed({"--sync-interval", "8s"});
  ASSERT_TRUE(feeder.Syncs(1));
  ASSERT_TRUE(Replies(feeder.Announce(Sample("a", 9)), 200));
  // A sync takes this lock just before it compares its listing with the catalog.
  Sql gate(db.url());
  gate("SELECT pg_advisory_lock(1094862386, id) FROM artifact_bloom.catalogs");
  Store("01");
  HoldNext("list-type");
  ASSERT_TRUE(IsHeld());
  const TimePoint listed_after = Clock::Real().Now();
  Release();
  ASSERT_TRUE(SessionAppears("wait_event = 'advisory'"));
  EXPECT_GE(Clock::Real().Now() - listed_after, 2s) << "It did not wait for events.";
  EXPECT_TRUE(Replies(feeder.Announce(Sample("a", 0)), 200, R"("added":1)"));
  gate("SELECT pg_advisory_unlock_all()");
  ASSERT_TRUE(feeder.Syncs(2));
  EXPECT_EQ(feeder.Live(), "0189");
  EXPECT_EQ(feeder.server.Metric("sync_drift_added_count_total"), 1);
}

}  // namespace

}  // namespace artifact_bloom
