#pragma once

#include "tests/harness/bucket.h"
#include "tests/system/http_fixture.h"

namespace artifact_bloom {

// Servers that feed "default" from a mock bucket or a folder.
class Fed : public System {
 public:
  struct Feeder {
    HttpReply Post(const std::string& kind, const std::string& body,
                   const Strings& headers = {}) const {
      return HttpConnection(port).Post("/v1/catalogs/default/events/" + kind, body, headers);
    }
    HttpReply Announce(const Digest& digest) const {
      return Post("s3", S3Event(RegistryKey(digest)));
    }
    nlohmann::json FeedStatus() const {
      return nlohmann::json::parse(server.Cli({"status", "--json"}).out)["catalogs"][0];
    }
    bool Syncs(double count) const { return Reaches(server, "sync_count_total", count); }
    // One that begins after this call.
    bool SyncsAgain() const { return Syncs(server.Metric("sync_count_total") + 3); }
    bool Reports(std::string_view problem) const {
      return Eventually([&] { return server->GetStatus().value().problem().contains(problem); });
    }
    // The i below 10 for which Sample("a", i) is present, as digits.
    std::string Live() const {
      return DigitsOf(server->Ask(Samples("a", 10), Latest()).value().exists);
    }

    Server& server;
    int port;
  };

  // What the event claims has happened does not matter, so these all claim an upload.
  static std::string S3Event(const std::string& key, const std::string& bucket = "store",
                             const std::string& name = "s3:ObjectCreated:Put") {
    return Cat(R"({"Records": [{"eventName": ")", name, R"(", "s3": {"bucket": {"name": ")", bucket,
               R"("}, "object": {"key": ")", PercentEncode(key), R"("}}}]})");
  }
  static std::string RegistryEvent(const Digest& digest, const std::string& action = "push") {
    return Cat(R"({"events": [{"action": ")", action, R"(", "target": {"digest": ")", digest.Text(),
               R"("}}]})");
  }

  Feeder Feed(const Strings& options = {}, const std::string& source = "s3://store",
              const Strings& environment = {}) {
    const int port = FreePort();
    return {Start(db.url(), HttpOn(port) + Strings{"--sync", "default=" + source} + options,
                  {.environment = bucket.AsEndpoint().environment + environment}),
            port};
  }
  void Store(std::string_view digits) {
    for (const Digest& digest : Pick(digits)) bucket.Put(RegistryKey(digest));
  }
  void Collect(std::string_view digits) {
    for (const Digest& digest : Pick(digits)) bucket.Delete(RegistryKey(digest));
  }

  // Holds back the answer to the next request that has `text`, until Release.
  void HoldNext(const std::string& text) {
    is_held = false;
    is_released = false;
    bucket.SetHook([this, text](const std::string& request, HttpResponse& /*response*/) {
      if (request.contains(text) && !is_held.exchange(true))
        Eventually([&] { return is_released.load(); });
    });
  }
  bool IsHeld() const {
    return Eventually([&] { return is_held.load(); });
  }
  void Release() { is_released = true; }

  static inline const Strings kOften = {"--sync-interval", "100ms"};
  std::atomic<bool> is_held = false;
  std::atomic<bool> is_released = false;
  MockBucket bucket;
};

}  // namespace artifact_bloom
