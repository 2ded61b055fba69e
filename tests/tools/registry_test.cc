#include "tests/system/http_fixture.h"
#include "tests/tools/minio_fixture.h"

namespace artifact_bloom {
namespace {

// A real registry, with skopeo as its client, and a server that follows it. No sync is due after
// the one at a server's start, so whatever else reaches the catalog has come as an event.
template <typename Base>
class FedRegistry : public Base {
 public:
  // An image in an OCI layout, with one layer that all share and five of its own.
  std::string MakeImage(const std::string& name) const {
    const std::filesystem::path layout = this->folder / name;
    const auto add = [&](const char* type, const std::string& content) {
      const Digest digest = Sha256::Of(content);
      WriteFile(layout / "blobs/sha256" / digest.Hex(), content);
      return nlohmann::json{{"mediaType", Cat("application/vnd.oci.image.", type)},
                            {"digest", digest.Text()},
                            {"size", content.size()}};
    };
    nlohmann::json manifest = {{"schemaVersion", 2},
                               {"mediaType", "application/vnd.oci.image.manifest.v1+json"}};
    nlohmann::json config = {
        {"os", "linux"}, {"architecture", "amd64"}, {"rootfs", {{"type", "layers"}}}};
    for (int i = 0; i < 6; ++i) {
      const std::string content = i == 0 ? "shared" : Cat(name, i);
      manifest["layers"].push_back(
          add("layer.v1.tar+gzip", MustExecute({"gzip", "-n"}, {.input = content})));
      config["rootfs"]["diff_ids"].push_back(Sha256::Of(content).Text());
    }
    manifest["config"] = add("config.v1+json", config.dump());
    const nlohmann::json index = {
        {"schemaVersion", 2},
        {"manifests", nlohmann::json::array({add("manifest.v1+json", manifest.dump())})}};
    WriteFile(layout / "index.json", index.dump());
    WriteFile(layout / "oci-layout", R"({"imageLayoutVersion": "1.0.0"})");
    return Cat("oci:", layout);
  }

  std::string Remote(const std::string& name) const {
    return Cat("docker://", LoopbackAddress(registry_port), "/", name, ":1");
  }
  void Skopeo(const Strings& arguments) const {
    MustExecute(Strings{"skopeo", "--insecure-policy"} + arguments,
                {.environment = {"HOME=" + this->folder / "home",
                                 "XDG_RUNTIME_DIR=" + this->folder / "run"}});
  }
  void Copy(const std::string& from, const std::string& name) const {
    Skopeo({"copy", "--src-tls-verify=false", "--dest-tls-verify=false", from, Remote(name)});
  }

  void StartRegistry() {
    registry.reset();
    registry = std::make_unique<Process>(Strings{"docker-registry", "serve", settings}, kOffline);
    ASSERT_TRUE(Eventually([&] { return IsListening(registry_port); })) << registry->err();
  }

  Server& Follow(const std::string& source, const Launch& launch, const Strings& options = {}) {
    return this->Start(
        this->db.url(),
        options + Strings{"--sync", "default=" + source, "--sync-max-removal", "80",
                          "--tokens-file",
                          WriteFile(this->folder / "tokens", "hook write default\n")},
        launch);
  }

  void ExpectInStep(const char* step, const Server& server, const std::string& source,
                    const Launch& launch, double blobs) {
    Outcome diff;
    EXPECT_TRUE(Eventually([&] {
      diff = Program({"diff", "--from", source, "--server", server.address(), "--token", "hook"},
                     launch);
      return diff.exit_code == 0 && server.Metric("live_digests") == blobs;
    })) << step
        << ": " << server.Metric("live_digests") << " blobs\n"
        << diff.out << diff.err;
  }

  // `storage` and `notifications` are YAML.
  void Exercise(Server& server, const std::string& source, const Launch& launch,
                const std::string& storage, const std::string& notifications,
                bool announces_collection) {
    WriteFile(settings,
              Cat("version: 0.1\nstorage: {delete: {enabled: true}, ", storage, "}\nhttp: {addr: '",
                  LoopbackAddress(registry_port), "'}\n", notifications));
    StartRegistry();
    Copy(MakeImage("kept"), "kept");
    ExpectInStep("first push", server, source, launch, 8);
    for (const char* name : {"one", "two"}) Copy(MakeImage(name), name);
    ExpectInStep("push", server, source, launch, 22);

    Copy(Remote("kept"), "mounted");
    EXPECT_THAT(registry->out() + registry->err(), HasSubstr("mount=sha256"));
    ExpectInStep("mount", server, source, launch, 22);

    for (const char* name : {"one", "two"}) Skopeo({"delete", "--tls-verify=false", Remote(name)});
    ExpectInStep("delete", server, source, launch, 22);

    MustExecute({"docker-registry", "garbage-collect", settings}, kOffline);
    if (!announces_collection) Follow(source, launch);
    ExpectInStep("garbage collection", server, source, launch, 8);

    server.Stop();
    StartRegistry();
    Copy(MakeImage("unheard"), "unheard");
    StartRegistry();  // It forgets the events that it could not deliver.
    server.Start();
    ExpectInStep("receiver down", server, source, launch, 15);
  }

  std::string Hook(const char* kind) const {
    return Cat("http://", LoopbackAddress(http_port), "/v1/catalogs/default/events/", kind);
  }

  static inline const Launch kOffline{
      .environment = {"OTEL_TRACES_EXPORTER=none", "AWS_EC2_METADATA_DISABLED=true"}};
  const int http_port = FreePort();
  const int registry_port = FreePort();
  const std::string settings = this->folder / "registry.yml";
  std::unique_ptr<Process> registry;
};

using RegistryOnDisk = FedRegistry<System>;
using RegistryOnMinio = FedRegistry<Minio>;

TEST_F(RegistryOnDisk, IsFollowedThroughItsOwnEvents) {
  const std::string root = folder / "registry";
  std::filesystem::create_directory(root);
  Exercise(Follow(root, {}, HttpOn(http_port)), root, {},
           Cat("filesystem: {rootdirectory: '", root, "'}"),
           Cat("notifications: {endpoints: [{name: bloom, url: '", Hook("registry"),
               "', headers: {Authorization: [Bearer hook]}, timeout: 10s}]}\n"),
           /*announces_collection=*/false);
}

TEST_F(RegistryOnMinio, IsFollowedThroughTheBucketsEvents) {
  Server& server = Follow("s3://store", As(), HttpOn(http_port));
  StartMinio({"MINIO_NOTIFY_WEBHOOK_ENABLE_bloom=on",
              "MINIO_NOTIFY_WEBHOOK_ENDPOINT_bloom=" + Hook("s3"),
              "MINIO_NOTIFY_WEBHOOK_AUTH_TOKEN_bloom=hook"});
  ASSERT_TRUE(Prints(Curl(
      {"-X", "PUT", endpoint + "/store?notification=", "--data-binary",
       "<NotificationConfiguration><QueueConfiguration><Queue>arn:minio:sqs::bloom:webhook</Queue>"
       "<Event>s3:ObjectCreated:*</Event><Event>s3:ObjectRemoved:*</Event>"
       "</QueueConfiguration></NotificationConfiguration>"})));
  Exercise(server, "s3://store", As(),
           Cat("s3: {region: us-east-1, regionendpoint: '", endpoint,
               "', bucket: store, accesskey: tester, secretkey: tester-secret}"),
           "", /*announces_collection=*/true);
}

}  // namespace

}  // namespace artifact_bloom
