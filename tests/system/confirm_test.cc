#include "tests/system/fixture.h"

namespace artifact_bloom {
namespace {

class Confirming : public System {
 public:
  HttpResponse Respond(const std::string& request) {
    ++requests;
    most_at_once = std::max<int>(most_at_once, ++at_once);
    std::this_thread::sleep_for(5ms);
    --at_once;
    EXPECT_TRUE(request.starts_with("HEAD /"));
    if (request.starts_with("HEAD /login")) return {200};
    if (flakes && ++flaky_requests % 20 == 0) return {503};
    if (status == 302) return {302, "", "/login"};
    const std::string lost = Sample("a").Hex();
    return {request.contains(Cat("/", lost.substr(0, 2), "/", lost)) ? 404 : status.load(),
            request.contains(Sample("cut short").Hex()) || request.contains(Sha256::Of("").Hex())
                ? ""
                : "blob"};
  }

  Server& ServeWithStore() {
    return Serve({"--confirm-url",
                  Cat("http://", LoopbackAddress(store.port()), "/{hex:0:2}/{hex}"),
                  "--confirm-concurrency", "3"});
  }

  std::atomic<int> status = 200;
  std::atomic<int> requests = 0;
  std::atomic<bool> flakes = false;
  std::atomic<int> flaky_requests = 0;
  std::atomic<int> at_once = 0;
  std::atomic<int> most_at_once = 0;
  TcpServer store{HttpHandler([this](const std::string& request) { return Respond(request); })};
};

TEST_F(Confirming, AsksTheStoreForCataloguedDigestsAlone) {
  Add("a", 30);
  const Server& server = ServeWithStore();
  EXPECT_EQ(server->CountPresent(Samples("absent", 10'000)), 0);
  EXPECT_EQ(requests, 0);
  EXPECT_EQ(server->CountPresent(Samples("a", 40)), 29);
  EXPECT_EQ(requests, 30);
  EXPECT_LE(most_at_once, 3);
  EXPECT_EQ(server.Metric("store_drift_count_total"), 1);

  for (const int failure : {302, 401, 500}) {
    status = failure;
    EXPECT_TRUE(FailsWith(server->Ask(Samples("a", 1, 1)), StatusCode::kUnavailable, "store"));
  }
}

TEST_F(Confirming, AnEmptyFileConfirmsOnlyTheEmptyBlob) {
  const Server& server = ServeWithStore();
  const std::vector<Digest> digests = {Sample("cut short"), Sha256::Of("")};
  ASSERT_TRUE(IsOk(server->Update(digests)));
  EXPECT_FALSE(server->Has(digests[0]));
  EXPECT_TRUE(server->Has(digests[1]));
}

TEST_F(Confirming, AsksAgainWhenTheStoreFailsNowAndThen) {
  Add("b", 200);
  flakes = true;
  EXPECT_EQ(ServeWithStore()->CountPresent(Samples("b", 200)), 200);
  EXPECT_GE(requests, 210);
}

TEST_F(Confirming, NamesTheRightRegionAndThePermissionsOfS3) {
  Add("b", 2);
  const TcpServer s3(HttpHandler([](const std::string& request) {
    return request.contains(Sample("b").Hex()) ? HttpResponse{301, "", "", "eu-north-1"}
                                               : HttpResponse{403};
  }));
  const Server& server =
      Serve({"--confirm-url", "s3://bucket/{hex}"},
            {.environment = {"AWS_ENDPOINT_URL=http://" + LoopbackAddress(s3.port())}});
  EXPECT_TRUE(
      FailsWith(server->Ask(Samples("b", 1)), StatusCode::kUnavailable, "AWS_REGION=eu-north-1"));
  EXPECT_TRUE(
      FailsWith(server->Ask(Samples("b", 1, 1)), StatusCode::kUnavailable, "s3:ListBucket"));
}

TEST_F(Confirming, SkipsAReadAtAVersionButNoBatchOfCheck) {
  Add("a");
  const Server& server = ServeWithStore();
  EXPECT_TRUE(server->Has(Sample("a"), At(1)));
  EXPECT_TRUE(Prints(server.Cli({"check", "--at", "1", Sample("a").Hex()}), "present"));
  EXPECT_EQ(requests, 0);
  EXPECT_TRUE(Prints(server.Cli({"check", "--from", "-", "--json"},
                                HexLines(Samples("b", 25'000)) + Sample("a").Hex()),
                     R"("present":0,)", 1));
}

TEST_F(Confirming, WorksWithARealRegistryAndItsFolder) {
  const auto store_blob = [&](std::string_view content) {
    const std::string hex = Sha256::Of(content).Hex();
    WriteFile(folder / Cat("docker/registry/v2/blobs/sha256/", hex.substr(0, 2), "/", hex, "/data"),
              content);
    return WriteFile(
        folder / Cat("docker/registry/v2/repositories/app/_layers/sha256/", hex, "/link"),
        "sha256:" + hex);
  };
  store_blob("kept");
  const std::string link = store_blob("deleted");
  const int port = FreePort();
  const std::string settings =
      Cat("version: 0.1\nstorage: {filesystem: {rootdirectory: '", folder.path(),
          "'}}\nhttp: {addr: '", LoopbackAddress(port), "'}\n");
  Process registry({"docker-registry", "serve", WriteFile(folder / "config.yml", settings)},
                   {.environment = {"OTEL_TRACES_EXPORTER=none"}});
  ASSERT_TRUE(Eventually([&] { return IsListening(port); })) << registry.err();

  const Server& server = Serve(
      {"--confirm-url", Cat("default=http://", LoopbackAddress(port), "/v2/app/blobs/{digest}")});
  ASSERT_TRUE(Prints(server.Cli({"add", "--from", folder.path()}), "read 2, added 2"));
  const std::vector<Digest> both = {Sha256::Of("kept"), Sha256::Of("deleted")};
  EXPECT_EQ(server->CountPresent(both), 2);
  std::filesystem::remove(link);
  EXPECT_THAT(server->Ask(both).value().exists, ElementsAre(1, 0));
  registry.Stop(SIGKILL);
  EXPECT_TRUE(FailsWith(server->Ask(both), StatusCode::kUnavailable, "cannot reach the store"));
}

}  // namespace

}  // namespace artifact_bloom
