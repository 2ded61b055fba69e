#pragma once

#include "tests/harness/registry.h"
#include "tests/tools/minio_fixture.h"

namespace artifact_bloom {

// A registry behind a guard. Its storage is a folder, or a bucket once UseBucket has been called.
class GuardedRegistry : public Minio {
 public:
  void UseBucket() {
    StartMinio();
    root = "s3://store/root";
    storage = Cat("s3: {bucket: store, rootdirectory: /root, region: us-east-1, secure: false, ",
                  "accesskey: tester, secretkey: tester-secret, regionendpoint: '", endpoint, "'}");
  }
  void StartRegistry() {
    std::filesystem::create_directories(folder / "registry");
    server = &Serve();
    registry = std::make_unique<DockerRegistry>(storage);
  }
  void StartGuard(const Strings& options = {"--window", "200ms"}) {
    guard = std::make_unique<RegistryGuard>(*registry, server->address(), options);
    user = std::make_unique<RegistryUser>(guard->address());
    ASSERT_TRUE(Eventually([&] { return guard->Get("/metrics").body.contains("has_lease 1"); }));
  }
  void TearDown() override {
    if (HasFailure() && guard != nullptr)
      std::cerr << "The guard's log:\n" << guard->process().err().substr(0, 5000);
    guard.reset();
    Minio::TearDown();
  }

  Strings CollectCommand(const Strings& options) const {
    return Strings{kProgram, "collect", "--server", server->address(), "--registry", root} +
           options;
  }
  Outcome Collect(const Strings& options = {}) const {
    return Execute(CollectCommand(Strings{"--grace", "0", "--force"} + options), As());
  }
  // The digests of the blobs in the registry's storage, and of those that its links name.
  std::set<Digest> StoredBlobs() const { return DigestsOfFiles("/data"); }
  std::set<Digest> LinkedBlobs() const { return DigestsOfFiles("/link"); }

  std::string root = folder / "registry";
  std::string storage = Cat("filesystem: {rootdirectory: '", root, "'}");
  Server* server = nullptr;
  std::unique_ptr<DockerRegistry> registry;
  std::unique_ptr<RegistryGuard> guard;
  std::unique_ptr<RegistryUser> user;

 private:
  // MinIO keeps each object as a folder of its name, with a file xl.meta in it.
  std::set<Digest> DigestsOfFiles(const std::string& name) const {
    const std::string suffix = minio == nullptr ? name : name + "/xl.meta";
    std::set<Digest> digests;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(
             minio == nullptr ? root : folder / "minio/store")) {
      const std::string_view path = entry.path().native();
      if (!path.ends_with(suffix) || path.size() < suffix.size() + 64) continue;
      if (const auto digest = DigestFromHex(path.substr(path.size() - suffix.size() - 64, 64)))
        digests.insert(*digest);
    }
    return digests;
  }
};

inline std::set<Digest> BlobsOf(const std::vector<const OciImage*>& images) {
  std::set<Digest> blobs;
  for (const OciImage* image : images) blobs.insert(image->blobs().begin(), image->blobs().end());
  return blobs;
}

}  // namespace artifact_bloom
