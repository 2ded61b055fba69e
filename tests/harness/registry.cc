#include "tests/harness/registry.h"

#include <absl/strings/escaping.h>

#include <nlohmann/json.hpp>

#include "tests/support/samples.h"

namespace artifact_bloom {
namespace {

void AwaitPort(Process& process, int port) {
  Eventually([&] { return IsListening(port) || !process.IsRunning(); });
  if (!IsListening(port)) throw std::runtime_error("it did not start: " + process.err());
}

}  // namespace

DockerRegistry::DockerRegistry(const std::string& storage) {
  // bcrypt at its lowest cost.
  const std::string passwords =
      WriteFile(folder_ / "htpasswd",
                "tester:$2y$04$rWuq9vIh1jD6MjYripkrI.qalaepEXhiv1nSLIghB4kaQ9pg1ST.y\n");
  WriteFile(settings_file(),
            Cat("version: 0.1\nlog: {level: error, accesslog: {disabled: true}}\n",
                "storage:\n  cache: {blobdescriptor: inmemory}\n  delete: {enabled: true}\n  ",
                storage, "\nhttp: {addr: '", address(), "', secret: shared}\n",
                "auth:\n  htpasswd: {realm: basic-realm, path: '", passwords, "'}\n"));
  Restart();
}

void DockerRegistry::Restart() {
  process_.reset();
  process_ = std::make_unique<Process>(Strings{"docker-registry", "serve", settings_file()},
                                       Launch{.environment = {"AWS_EC2_METADATA_DISABLED=true"}});
  AwaitPort(*process_, port_);
}

RegistryGuard::RegistryGuard(const DockerRegistry& registry, const std::string& server,
                             const Strings& options)
    : command_(Strings{kGuardProgram, "--listen", address(), "--metrics-listen",
                       LoopbackAddress(metrics_port_), "--upstream", "http://" + registry.address(),
                       "--server", server} +
               options) {
  Start();
}

void RegistryGuard::Start() {
  process_.reset();
  process_ = std::make_unique<Process>(command_);
  AwaitPort(*process_, port_);
}

OciImage::OciImage(const std::string& name, const std::vector<Strings>& platforms,
                   const OciImage* subject) {
  const auto type = [](const char* kind) { return Cat("application/vnd.oci.image.", kind); };
  const auto describe = [&](const char* kind, const std::string& content) {
    return nlohmann::json{{"mediaType", type(kind)},
                          {"digest", Sha256::Of(content).Text()},
                          {"size", content.size()}};
  };
  const auto add = [&](const char* kind, const std::string& content) {
    digest_ = Sha256::Of(content);
    blobs_.insert(digest_);
    WriteFile(path() / "blobs/sha256" / digest_.Hex(), content);
    return describe(kind, content);
  };
  nlohmann::json index = {{"schemaVersion", 2}, {"mediaType", type("index.v1+json")}};
  for (const Strings& layers : platforms) {
    const nlohmann::json platform = {
        {"os", "linux"}, {"architecture", index.contains("manifests") ? "arm64" : "amd64"}};
    nlohmann::json manifest = {{"schemaVersion", 2}, {"mediaType", type("manifest.v1+json")}};
    nlohmann::json config = platform;
    config["author"] = name;
    config["rootfs"]["type"] = "layers";
    for (const std::string& layer : layers) {
      manifest["layers"].push_back(add("layer.v1.tar", layer));
      config["rootfs"]["diff_ids"].push_back(digest_.Text());
    }
    manifest["config"] = add("config.v1+json", config.dump());
    if (subject != nullptr)
      manifest["subject"] = describe("manifest.v1+json", subject->Content(subject->digest()));
    index["manifests"].push_back(add("manifest.v1+json", manifest.dump()));
    index["manifests"].back()["platform"] = platform;
  }
  if (platforms.size() > 1)
    index["manifests"] = nlohmann::json::array({add("index.v1+json", index.dump())});
  WriteFile(path() / "index.json", index.dump());
  WriteFile(path() / "oci-layout", R"({"imageLayoutVersion": "1.0.0"})");
}

std::string OciImage::Content(const Digest& blob) const {
  return ReadFile(path() / "blobs/sha256" / blob.Hex());
}

RegistryUser::RegistryUser(std::string address) : address_(std::move(address)) {
  nlohmann::json logins;
  logins["auths"][address_]["auth"] = absl::Base64Escape(DockerRegistry::kLogin);
  WriteFile(home_ / "config.json", logins.dump());
}

Outcome RegistryUser::Run(const Strings& command) const {
  const std::string home = home_.path();
  // Without the last, skopeo as root keeps its cache in /var/lib.
  return Execute(command, {.environment = {"HOME=" + home, "DOCKER_CONFIG=" + home,
                                           "REGISTRY_AUTH_FILE=" + home_ / "config.json",
                                           "XDG_DATA_HOME=" + home, "XDG_RUNTIME_DIR=" + home,
                                           "_CONTAINERS_ROOTLESS_UID=1000"}});
}

Outcome RegistryUser::PushWithSkopeo(const OciImage& image, const std::string& name) const {
  return Run({"skopeo", "--insecure-policy", "copy", "--quiet", "--all", "--preserve-digests",
              "--dest-tls-verify=false", Cat("oci:", image.path()),
              Cat("docker://", address_, "/", name)});
}

Outcome RegistryUser::PushWithCrane(const OciImage& image, const std::string& name) const {
  return Run({"crane", "--insecure", "push", image.path(), Cat(address_, "/", name)});
}

Outcome RegistryUser::Copy(const std::string& from, const std::string& to) const {
  return Run({"crane", "--insecure", "copy", Cat(address_, "/", from), Cat(address_, "/", to)});
}

Outcome RegistryUser::Delete(const std::string& repository, const OciImage& image) const {
  return Run({"crane", "--insecure", "delete",
              Cat(address_, "/", repository, "@", image.digest().Text())});
}

// crane checks each blob against its digest.
std::string RegistryUser::Pull(const std::string& name, const OciImage& expected) const {
  const TempDir pulled;
  const Outcome outcome = Run(
      {"crane", "--insecure", "pull", "--format", "oci", Cat(address_, "/", name), pulled.path()});
  if (outcome.exit_code != 0) return Cat(name, " cannot be pulled: ", outcome.err);
  for (const Digest& blob : expected.blobs()) {
    if (!exists(pulled.path() / "blobs/sha256" / blob.Hex()))
      return Cat(name, " lacks ", blob.Text());
  }
  return "";
}

}  // namespace artifact_bloom
