#include "tests/harness/bucket.h"
#include "tests/system/fixture.h"

namespace artifact_bloom {
namespace {

// Faults that a real store does not give on demand. tests/tools has the tests against MinIO.
class FaultyS3 : public testing::Test {
 public:
  static HttpResponse Page(const Digest& digest, std::string_view rest) {
    return {200, Cat("<ListBucketResult><Contents><Key>cas/", digest.Hex(), "</Key></Contents>",
                     rest, "</ListBucketResult>")};
  }

  Outcome List(std::vector<HttpResponse> responses) {
    const TcpServer store(HttpHandler([&](const std::string& request) {
      const std::lock_guard lock(mutex);
      requests.push_back(request);
      return responses.at(requests.size() - 1);
    }));
    return Program(
        {"snapshot", "build", "--from", "s3://bucket", "--output", folder / "f", "--json"},
        {.environment = {"AWS_ENDPOINT_URL=http://" + LoopbackAddress(store.port()),
                         "AWS_ACCESS_KEY_ID=id", "AWS_SECRET_ACCESS_KEY=s3cret",
                         "AWS_SESSION_TOKEN=sess1on", "AWS_REGION=eu-north-1"}});
  }

  const TempDir folder;
  std::mutex mutex;
  Strings requests;
};

TEST_F(FaultyS3, IsAskedAgainFromTheSamePage) {
  ASSERT_TRUE(Prints(List({Page(Sample("a"),
                                "<IsTruncated>true</IsTruncated><NextContinuationToken>a/b=</"
                                "NextContinuationToken>"),
                           {503},
                           {200, "<ListBucketResult><Conte"},
                           Page(Sample("b"), "<IsTruncated>false</IsTruncated>")}),
                     R"("inserted_items":2)"));
  for (const char* text : {"continuation-token=a%2Fb%3D&", "/eu-north-1/s3/aws4_request",
                           "x-amz-security-token: sess1on"}) {
    EXPECT_THAT(requests.back(), HasSubstr(text));
  }
}

TEST_F(FaultyS3, NeverGivesAShorterList) {
  EXPECT_TRUE(Refuses(List({Page(Sample("a"), "<IsTruncated>true</IsTruncated>")}), "cut short"));
}

TEST_F(FaultyS3, NamesTheRightRegion) {
  EXPECT_TRUE(Refuses(List({{301, "", "", "ap-south-1"}}), "AWS_REGION=ap-south-1"));
}

TEST_F(FaultyS3, RefusesWithoutRepeatingSecrets) {
  const Outcome outcome =
      List({{403, "<Error><Code>InvalidToken</Code><Token-0>sess1on</Token-0></Error>"}});
  EXPECT_TRUE(Refuses(outcome, "InvalidToken"));
  EXPECT_THAT(outcome.err, Not(HasSubstr("sess1on")));
}

TEST(S3Settings, ThatCannotBeMeantAreRefusedBeforeAnyRequest) {
  const MockBucket bucket;
  const TempDir home;
  const auto list = [&](const std::string& source, const Strings& variables) {
    return Program({"snapshot", "build", "--from", source, "--output", home / "filter"},
                   {.environment = bucket.AsEndpoint().environment + variables});
  };
  const std::string at_home = Cat("HOME=", home.path());
  EXPECT_TRUE(Refuses(list("s3://store", {"AWS_ACCESS_KEY_ID= ", "AWS_SECRET_ACCESS_KEY="}),
                      "set but empty"));
  EXPECT_TRUE(Refuses(list("s3://store", {"AWS_PROFILE=backup"}), "backup"));
  EXPECT_TRUE(Refuses(list("s3://store", {"AWS_PROFILE=backup", at_home}), ".aws/credentials"));
  WriteFile(home / ".aws/credentials", "[default]\naws_access_key_id=\naws_secret_access_key=\n");
  EXPECT_TRUE(Refuses(list("s3://store", {"AWS_PROFILE=backup", at_home}), "backup"));
  EXPECT_TRUE(Refuses(list("s3://store", {at_home}), "are empty"));
  EXPECT_TRUE(Refuses(list("s3://blobs--usw2-az1--x-s3", {}), "directory bucket"));
  EXPECT_EQ(bucket.lists, 0);
}

}  // namespace

}  // namespace artifact_bloom
