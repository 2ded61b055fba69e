#pragma once

#include <map>
#include <shared_mutex>

#include "src/digest/digest.h"
#include "tests/harness/network.h"
#include "tests/harness/process.h"

namespace artifact_bloom {

// Where a Docker registry keeps a blob.
std::string RegistryKey(const Digest& digest);

// The bucket "store" of an S3 that lists and answers HEAD, with faults and delays on demand.
class MockBucket {
 public:
  // Gets each request once its answer is decided, and may hold that back or change it.
  using Hook = std::function<void(const std::string& request, HttpResponse& response)>;

  void Put(const std::string& key, bool is_empty = false);
  void Delete(const std::string& key);
  void SetHook(Hook hook);

  std::string endpoint() const { return "http://" + LoopbackAddress(server_.port()); }
  Launch AsEndpoint() const { return {.environment = {"AWS_ENDPOINT_URL=" + endpoint()}}; }
  // Makes it the endpoint of this process, for anonymous requests. Call it before starting threads
  // that read the environment.
  void UseHere() const;

  std::atomic<Duration> delay{0s};
  std::atomic<size_t> page_size = 1000;
  std::atomic<bool> ignores_start_after = false;
  // Then a start-after that is no object's key gives an empty listing.
  std::atomic<bool> starts_only_after_a_key = false;
  std::atomic<uint64_t> lists = 0;
  std::atomic<uint64_t> heads = 0;

 private:
  HttpResponse Respond(const std::string& request);
  HttpResponse List(std::string_view query) const;

  std::shared_mutex mutex_;
  // Whether each is empty.
  std::map<std::string, bool> objects_;
  Hook hook_;
  TcpServer server_{HttpHandler([this](const std::string& request) { return Respond(request); })};
};

}  // namespace artifact_bloom
