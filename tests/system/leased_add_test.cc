#include <absl/strings/str_replace.h>

#include "tests/system/http_fixture.h"
#include "tests/system/manual.h"
#include "tests/system/store_fixture.h"

// Rule 7 of docs/collection.md, for an uploader that knows nothing but its lease's id.

namespace artifact_bloom {
namespace {

using nlohmann::json;

// The blob of 4 is claimed after the lease has opened.
class LeasedAdds : public WithStore {
 public:
  LeasedAdds() {
    Serve(HttpOn(port));
    run.Retire(api, Pick("0123"));
    lease = json::parse(Post("open", json::object()).body)["lease_id"];
    run.Claim(api, Pick("0123"));
  }

  HttpReply Post(const std::string& route, json body) const {
    if (route != "open") body["lease_id"] = lease;
    return HttpConnection(port).Post("/v1/catalogs/default/leases/" + route, body.dump());
  }
  // "added", "put_again" or "claimed", for the digest 4.
  std::string Offer(const char* list, json more = json::object()) const {
    more[list] = {Sample("a", 4).Hex()};
    const json reply = json::parse(Post("add", more).body);
    if (!reply.at("claimed").empty()) return "claimed";
    return reply["put_again"].empty() ? "added" : "put_again";
  }
  HttpReply Close() const { return Post("close", json::object()); }
  void FinishTheDeletion() {
    std::filesystem::remove(BlobPath('4'));
    run.Finish(api, Pick("4"));
  }

  const int port = FreePort();
  TestRun run;
  json lease;
};

TEST_F(LeasedAdds, TakeADeletedBlobOnlyFromWhoeverWasToldToPutItAgain) {
  EXPECT_EQ(Offer("digests"), "claimed");
  FinishTheDeletion();
  // Nobody has been told yet, whatever the caller says.
  EXPECT_EQ(Offer("put_again", {{"stamp", 99}}), "put_again");
  // This is another thread whose put came before the deletion, or a retry after a lost reply.
  EXPECT_EQ(Offer("digests"), "put_again");
  EXPECT_EQ(Offer("digests", {{"stamp", json::parse(Post("renew", json::object()).body)["stamp"]}}),
            "put_again");
  EXPECT_EQ(LiveIn(api), "0123");
  EXPECT_EQ(Offer("put_again"), "added");
  EXPECT_EQ(Offer("digests"), "added");
  EXPECT_EQ(LiveIn(api), "01234");
  EXPECT_TRUE(Replies(Close(), 200));
}

TEST_F(LeasedAdds, ThatIgnorePutAgainCannotClose) {
  FinishTheDeletion();
  ASSERT_EQ(Offer("digests"), "put_again");
  EXPECT_TRUE(Replies(Close(), 409, Sample("a", 4).Text()));
  EXPECT_TRUE(Replies(Close(), 409));
}

TEST_F(LeasedAdds, ThatIgnoreAClaimCannotClose) {
  ASSERT_EQ(Offer("digests"), "claimed");
  EXPECT_TRUE(Replies(Close(), 409, "not complete"));
}

TEST_F(LeasedAdds, AreCompleteIfAnotherUploaderHasStoredTheBlob) {
  FinishTheDeletion();
  ASSERT_EQ(Offer("digests"), "put_again");
  Upload("4");
  EXPECT_TRUE(Replies(Close(), 200));
}

TEST_F(LeasedAdds, KeepTheRecordOfADeletionUntilTheirLeaseEnds) {
  FinishTheDeletion();
  LetPass("31 days");
  Prune();
  EXPECT_EQ(Offer("digests"), "put_again");
  Close();
  Prune();
  EXPECT_EQ(db("SELECT (SELECT count(*) FROM artifact_bloom.deletions) + count(*) FROM "
               "artifact_bloom.lease_digests"),
            "0");
}

TEST_F(LeasedAdds, OfTheManualsExampleOutlastADeletion) {
  const std::string script =
      absl::StrReplaceAll(BlocksOf(SectionOf("api.md", "### An upload under a lease"), "sh"),
                          {{"127.0.0.1:8080", LoopbackAddress(port)}});
  for (const char digit : {'0', '4', '5'})
    WriteFile(folder / ("new/" + Sample("a", digit - '0').Hex()), Cat("a:", digit));
  Process upload({"bash", "-c", "cd $0\n" + script, folder.path()});
  ASSERT_TRUE(Eventually([&] { return LiveIn(api) == "01235" || !upload.IsRunning(); }));
  FinishTheDeletion();
  EXPECT_TRUE(Prints(upload.Wait()));
  EXPECT_EQ(State(), "012345/012345");
  EXPECT_THAT(ReadFile(manifests + "/monday"), HasSubstr(Sample("a", 4).Hex()));
}

}  // namespace
}  // namespace artifact_bloom
