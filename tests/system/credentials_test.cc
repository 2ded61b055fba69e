#include "absl/time/clock.h"
#include "tests/system/feed_fixture.h"

namespace artifact_bloom {
namespace {

// The bucket takes only keys from the mock service, and those last for three seconds.
class CloudCredentials : public Fed {
 public:
  CloudCredentials() {
    Store("01");
    bucket.SetHook([this](const std::string& request, HttpResponse& response) {
      if (!request.contains("Credential=KEY") || !request.contains("x-amz-security-token: session"))
        response = {.status = 403};
      if (request.contains("Credential=KEY3/")) has_used_third_keys = true;
    });
  }

  static std::string Expiration() {
    return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", absl::Now() + absl::Seconds(3),
                            absl::UTCTimeZone());
  }
  HttpResponse Respond(const std::string& request) {
    if (!request.contains(ReadFile(token).substr(0, 8))) {
      return {403, "<ErrorResponse><Error><Code>InvalidIdentityToken</Code><Message>" + request +
                       "</Message></Error></ErrorResponse>"};
    }
    if (request.starts_with("GET /v1/credentials ") && request.contains("Authorization: s3cret")) {
      return {200,
              Cat(R"({"AccessKeyId": "KEY)", ++issued, R"(", "SecretAccessKey": "s3cret-key", )",
                  R"("Token": "session", "Expiration": ")", Expiration(), "\"}")};
    }
    EXPECT_THAT(request,
                HasSubstr("\r\n\r\nAction=AssumeRoleWithWebIdentity&Version=2011-06-15&"
                          "RoleArn=arn%3Aaws%3Aiam%3A%3A1%3Arole%2Fstore&RoleSessionName="));
    return {
        200,
        Cat(R"(<AssumeRoleWithWebIdentityResponse xmlns="https://sts.amazonaws.com/doc/2011-06-15/">)",
            "<AssumeRoleWithWebIdentityResult><Credentials><SessionToken>session</SessionToken>"
            "<SecretAccessKey>s3cret-key</SecretAccessKey><Expiration>",
            Expiration(), "</Expiration><AccessKeyId>KEY", ++issued,
            "</AccessKeyId></Credentials>"
            "</AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>")};
  }
  // Also renews the token, as Kubernetes does.
  void ExpectRenewals(const Strings& environment) {
    const Feeder feeder = Feed(kOften, "s3://store", environment);
    ASSERT_TRUE(feeder.Syncs(1));
    EXPECT_EQ(feeder.Live(), "01");
    ASSERT_TRUE(IsOk(ReplaceFile(token, {"s3cret-2\n"})));
    EXPECT_TRUE(Eventually([&] { return has_used_third_keys.load(); }));
    EXPECT_THAT(feeder.server.log(), Not(HasSubstr("s3cret")));
    feeder.server.Stop();
  }
  Strings WebIdentity(const std::string& token_file) const {
    return {"AWS_ENDPOINT_URL_STS=" + service_url, "AWS_ROLE_ARN=arn:aws:iam::1:role/store",
            "AWS_WEB_IDENTITY_TOKEN_FILE=" + token_file};
  }
  Outcome List(const Strings& environment) const {
    return Program({"snapshot", "build", "--from", "s3://store", "--output", folder / "f"},
                   {.environment = bucket.AsEndpoint().environment + environment});
  }

  const std::string token = WriteFile(folder / "token", "s3cret-1\n");
  std::atomic<int> issued = 0;
  std::atomic<bool> has_used_third_keys = false;
  const TcpServer service{
      HttpHandler([this](const std::string& request) { return Respond(request); })};
  const std::string service_url = "http://" + LoopbackAddress(service.port());
};

TEST_F(CloudCredentials, ComeFromAWebIdentity) { ExpectRenewals(WebIdentity(token)); }

TEST_F(CloudCredentials, ComeFromAContainerEndpoint) {
  ExpectRenewals({"AWS_CONTAINER_CREDENTIALS_FULL_URI=" + service_url + "/v1/credentials",
                  "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=" + token});
}

TEST_F(CloudCredentials, ComeFromAProfilesProcess) {
  const std::string script = WriteFile(
      folder / "my keys.sh",
      Cat("echo s3cret >&2; curl -s -H \"Authorization: $(cat ", token, ")\" ", service_url,
          R"(/v1/credentials | sed 's/"Token"/"Version": 1, "SessionToken"/')"));
  WriteFile(folder / ".aws/config", "[profile ci]\ncredential_process = sh \"" + script + "\"\n");
  ExpectRenewals({"HOME=" + folder / "", "AWS_PROFILE=ci"});
}

TEST_F(CloudCredentials, ThatCannotBeHadAreAnErrorAndNeverAnAnonymousRequest) {
  const Outcome refused = List(WebIdentity(WriteFile(folder / "wrong", "s3cret-9")));
  EXPECT_TRUE(Refuses(refused, "HTTP 403 InvalidIdentityToken"));
  EXPECT_THAT(refused.err, Not(HasSubstr("s3cret")));
  EXPECT_TRUE(Refuses(List(WebIdentity(folder / "missing")), "missing"));
  EXPECT_TRUE(Refuses(List({"AWS_WEB_IDENTITY_TOKEN_FILE=" + token}), "AWS_ROLE_ARN"));
  WriteFile(folder / "config", "[profile sso]\nsso_session = work\n");
  EXPECT_TRUE(Refuses(List({"AWS_CONFIG_FILE=" + folder / "config", "AWS_PROFILE=sso"}),
                      "sso_session, which is not supported"));
  EXPECT_EQ(bucket.lists, 0);
}

using Profiles = Fed;

TEST_F(Profiles, AreReadAsTheSdkReadsThemOrRefused) {
  Store("01");
  std::atomic<bool> is_signed_for_paris = false;
  bucket.SetHook([&](const std::string& request, HttpResponse& /*response*/) {
    is_signed_for_paris =
        request.contains("Credential=BASE/") && request.contains("/eu-west-3/s3/");
  });
  const Strings variables = bucket.AsEndpoint().environment;
  const std::string variable = *std::ranges::find_if(
      variables, [](const std::string& one) { return one.starts_with("AWS_ENDPOINT_URL="); });
  const std::string endpoint = "endpoint_url = " + variable.substr(variable.find('=') + 1) + "\n";
  const std::string keys = "[default]\naws_access_key_id = BASE\naws_secret_access_key = s3cret\n";
  const auto list = [&](const std::string& credentials, const std::string& config,
                        const Strings& more = {}) {
    // Were the profile's endpoint ignored, the request would go to a closed port, and not to AWS.
    return Program({"snapshot", "build", "--from", "s3://store", "--output", folder / "f"},
                   {.environment = Strings{"AWS_SHARED_CREDENTIALS_FILE=" +
                                               WriteFile(folder / "credentials", credentials),
                                           "AWS_CONFIG_FILE=" +
                                               WriteFile(folder / "config", "[default]\n" + config),
                                           "https_proxy=http://" + LoopbackAddress(FreePort())} +
                                   more});
  };
  const std::string role = "role_arn = arn:aws:iam::1:role/store\nsource_profile = base\n";
  for (const std::string& credentials : {keys, std::string()})
    EXPECT_TRUE(Refuses(list(credentials, endpoint + role), "role_arn, which is not supported"));
  EXPECT_TRUE(Refuses(list(keys, endpoint + "services = local\n"), "uses services"));
  EXPECT_TRUE(Refuses(list(keys, endpoint, {"AWS_ACCESS_KEY_ID=", "AWS_SECRET_ACCESS_KEY="}),
                      "set but empty"));
  EXPECT_EQ(bucket.lists, 0);

  EXPECT_TRUE(Prints(list(keys, endpoint + "region = eu-west-3\n")));
  EXPECT_TRUE(is_signed_for_paris);
  bucket.SetHook(nullptr);
}

}  // namespace
}  // namespace artifact_bloom
