#pragma once

#include <memory>
#include <set>
#include <string>

#include "src/digest/digest.h"
#include "tests/harness/network.h"
#include "tests/harness/process.h"

namespace artifact_bloom {

// `scripts/build-go` builds it.
inline constexpr const char* kGuardProgram =
    SOURCE_DIR "/build/go/bin/artifact-bloom-registry-guard";

// Debian's registry with Debian's settings: its cache on, deletes allowed, and a password asked
// for.
class DockerRegistry {
 public:
  static constexpr const char* kLogin = "tester:secret";

  // `storage` is one line of its settings, such as "filesystem: {rootdirectory: /srv}".
  explicit DockerRegistry(const std::string& storage);

  // Which also empties its cache.
  void Restart();
  std::string address() const { return LoopbackAddress(port_); }
  std::string settings_file() const { return folder_ / "config.yml"; }

 private:
  const TempDir folder_;
  const int port_ = FreePort();
  std::unique_ptr<Process> process_;
};

class RegistryGuard {
 public:
  RegistryGuard(const DockerRegistry& registry, const std::string& server, const Strings& options);

  // Kills the one that runs, if any, and waits until the new one listens.
  void Start();
  Process& process() { return *process_; }
  int port() const { return port_; }
  std::string address() const { return LoopbackAddress(port_); }
  HttpResponse Get(std::string_view path) const {
    return HttpGet(Cat("http://", LoopbackAddress(metrics_port_), path));
  }

 private:
  const int port_ = FreePort();
  const int metrics_port_ = FreePort();
  const Strings command_;
  std::unique_ptr<Process> process_;
};

// An image in a folder, in OCI's layout.
class OciImage {
 public:
  // Each element has the contents of one platform's layers. With several, the image is an index.
  // `subject` makes it refer to another manifest, as a signature does.
  OciImage(const std::string& name, const std::vector<Strings>& platforms,
           const OciImage* subject = nullptr);

  const std::filesystem::path& path() const { return folder_.path(); }
  const Digest& digest() const { return digest_; }
  std::string Content(const Digest& blob) const;
  // Its manifests, configs and layers.
  const std::set<Digest>& blobs() const { return blobs_; }

 private:
  const TempDir folder_;
  Digest digest_{};
  std::set<Digest> blobs_;
};

// A user of skopeo and crane, who is logged in to `address` and has a cache of their own. `name` is
// such as "app:1" or "app@sha256:...".
class RegistryUser {
 public:
  explicit RegistryUser(std::string address);

  Outcome PushWithSkopeo(const OciImage& image, const std::string& name) const;
  Outcome PushWithCrane(const OciImage& image, const std::string& name) const;
  // This mounts the layers.
  Outcome Copy(const std::string& from, const std::string& to) const;
  Outcome Delete(const std::string& repository, const OciImage& image) const;
  // Returns what is wrong with the image as it arrives, or "".
  std::string Pull(const std::string& name, const OciImage& expected) const;

 private:
  Outcome Run(const Strings& command) const;

  const std::string address_;
  const TempDir home_;
};

}  // namespace artifact_bloom
