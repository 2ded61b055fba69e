#include <absl/strings/str_replace.h>

#include "tests/system/fixture.h"

namespace artifact_bloom {
namespace {

class Minio : public System {
 public:
  void SetUp() override {
    ASSERT_TRUE(Eventually([&] {
      return Curl({"-X", "PUT", endpoint + "/store"}).exit_code == 0 || !minio.IsRunning();
    }));
    ASSERT_TRUE(minio.IsRunning()) << minio.err();
  }

  static Outcome Curl(const Strings& arguments) {
    return Execute(Strings{"curl", "--silent", "--fail", "--fail-early", "--aws-sigv4",
                           "aws:amz:us-east-1:s3", "--user", "tester:tester-secret", "-H",
                           "x-amz-content-sha256: UNSIGNED-PAYLOAD"} +
                   arguments);
  }

  void Put(const Strings& keys) const {
    Strings arguments = {"-X", "PUT", "--data-binary", "x"};
    for (const std::string& key : keys)
      arguments.push_back(
          Cat(endpoint, "/store/", absl::StrReplaceAll(PercentEncode(key), {{"%2F", "/"}})));
    ASSERT_TRUE(Prints(Curl(arguments)));
  }

  Launch As(const std::string& secret = "tester-secret") const {
    return {.environment = {"AWS_ENDPOINT_URL=" + endpoint, "AWS_ACCESS_KEY_ID=tester",
                            "AWS_SECRET_ACCESS_KEY=" + secret}};
  }

  const std::string address = LoopbackAddress(FreePort());
  const std::string endpoint = "http://" + address;
  Process minio{{"minio", "server", "--address", address, folder / "minio"},
                {.environment = {"MINIO_ROOT_USER=tester", "MINIO_ROOT_PASSWORD=tester-secret",
                                 "MINIO_UPDATE=off", "MINIO_BROWSER=off",
                                 "MINIO_CALLHOME_ENABLE=off", "HOME=" + folder / "home"}}};
};

TEST_F(Minio, IsListedOverSeveralPages) {
  Strings keys = {"my cache+é/ac/" + Sample("action").Hex(),
                  "my cache+é-old/cas/" + Sample("old").Hex()};
  for (const Digest& digest : Samples("a", 2100)) keys.push_back("my cache+é/cas/" + digest.Hex());
  Put(keys);
  const Server& server = Serve();
  const auto add = [&](const char* source, const Launch& launch) {
    return Program({"add", "--from", source, "--server", server.address()}, launch);
  };
  EXPECT_TRUE(Prints(add("s3://store/my cache+é", As()), "read 2100, added 2100"));
  EXPECT_EQ(server->CountPresent(Samples("a", 3000)), 2100);
  EXPECT_TRUE(Refuses(add("s3://store", As("wrong-secret")), "SignatureDoesNotMatch"));
  EXPECT_TRUE(Refuses(add("s3://nowhere", As()), "NoSuchBucket"));
}

TEST_F(Minio, ConfirmsDigestsAndAMissingBucketIsNotAbsence) {
  Put({"blobs/" + Sample("a").Text()});
  Add("a", 2);
  const Server& server = Serve({"--confirm-url", "s3://store/blobs/{digest}"}, As());
  EXPECT_THAT(server->Ask(Samples("a", 3)).value().exists, ElementsAre(1, 0, 0));
  EXPECT_EQ(server.Metric("store_drift_count_total"), 1);
  EXPECT_TRUE(FailsWith(Serve({"--confirm-url", "s3://nowhere/{hex}"}, As())->Ask(Samples("a", 1)),
                        StatusCode::kUnavailable, "bucket"));
  EXPECT_TRUE(FailsWith(
      Serve({"--confirm-url", "s3://store/{hex}"}, As("wrong-secret"))->Ask(Samples("a", 1)),
      StatusCode::kUnavailable, "403"));
}

}  // namespace

}  // namespace artifact_bloom
