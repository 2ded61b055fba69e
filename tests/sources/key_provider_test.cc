#include "absl/time/clock.h"
#include "sources/store/key_providers.h"
#include "tests/support/matchers.h"
#include "tests/support/samples.h"

namespace artifact_bloom {
namespace {

// The check only reads the text, so nothing is sent to any of these addresses.
TEST(ContainerEndpoints, AreOnlyThoseThatAwsAllowsAndNeverTheMetadataService) {
  for (const char* url : {"http://127.0.0.1:1/x", "http://localhost/x", "http://[::1]/x",
                          "http://169.254.170.23/v1/credentials", "https://keys.example/x"}) {
    EXPECT_TRUE(IsOk(CheckContainerUrl(url))) << url;
  }
  for (const char* url : {"http://169.254.169.254/latest", "https://169.254.169.254/",
                          "http://127.0.0.1@169.254.169.254/", "http://127.0.0.1.example/",
                          "http://keys.example/x", "file:///etc/passwd", "127.0.0.1"}) {
    EXPECT_FALSE(CheckContainerUrl(url).ok()) << url;
  }
}

TEST(TemporaryKeys, AreRenewedBeforeTheyExpireAndKeptOnlyUntilThen) {
  int asked = 0;
  bool fails = false;
  S3Credentials credentials(
      [&](const std::stop_token&) -> StatusOr<S3Keys> {
        if (fails) return Unavailable("the service is down");
        return S3Keys{Cat("key", ++asked), "secret", "", absl::Now() + absl::Seconds(3)};
      },
      1h);
  const S3Keys first = credentials.Current({}).value();
  EXPECT_EQ(credentials.Current({}).value(), first);
  S3Keys second;
  ASSERT_TRUE(Eventually([&] { return (second = credentials.Current({}).value()) != first; }));
  const absl::Time second_expiry = second.expires_at.value_or(absl::InfiniteFuture());
  EXPECT_LT(second_expiry - absl::Seconds(3), first.expires_at.value_or(absl::InfinitePast()));
  fails = true;
  ASSERT_TRUE(Eventually([&] { return !credentials.Current({}).ok(); }));
  EXPECT_GE(absl::Now(), second_expiry);
  EXPECT_EQ(asked, 2);
}

TEST(CredentialProcess, MustPrintTheDocumentedJsonAndNoErrorRepeatsIt) {
  const auto run = [](const std::string& command) { return ProcessProvider(command)({}); };
  const S3Keys keys = run(R"(echo '{"Version": 1, "AccessKeyId": "a", "SecretAccessKey": "b",
      "SessionToken": "c", "Expiration": "2030-01-02T03:04:05+01:00"}')")
                          .value();
  EXPECT_EQ(keys, (S3Keys{"a", "b", "c", absl::FromUnixSeconds(1'893'549'845)}));
  for (
      const char* command :
      {"echo s3cret; exit 3", "echo s3cret", "yes s3cret",
       R"(echo '{"AccessKeyId": "a", "SecretAccessKey": "s3cret"}')",
       R"(echo '{"Version": 1, "AccessKeyId": "a\r\nX: y", "SecretAccessKey": "s3cret"}')",
       R"(echo '{"Version": 1, "AccessKeyId": "a", "SecretAccessKey": "b", "Expiration": "s3cret"}')"}) {
    const Status refused = run(command).status();
    EXPECT_THAT(Cat(refused),
                testing::AllOf(HasSubstr("credential_process"), Not(HasSubstr("s3cret"))));
  }
}

}  // namespace
}  // namespace artifact_bloom
