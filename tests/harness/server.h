#pragma once

#include <grpcpp/channel.h>

#include <cstdlib>
#include <memory>
#include <string>

#include "artifact_bloom/v1/catalog.grpc.pb.h"
#include "artifact_bloom/v1/existence.grpc.pb.h"
#include "src/catalog/lookup.h"
#include "tests/harness/network.h"
#include "tests/harness/process.h"

namespace artifact_bloom {

// The program under test. scripts/sanitize names another build of it.
inline const char* const kProgram = [] {
  const char* chosen = secure_getenv("ARTIFACT_BLOOM_TEST_PROGRAM");
  return chosen != nullptr ? chosen : BINARY_DIR "/artifact-bloom";
}();

Status FromGrpc(const grpc::Status& status);
std::shared_ptr<grpc::Channel> LoopbackChannel(const std::string& address);

v1::Consistency Latest();
v1::Consistency At(uint64_t version, std::optional<CommitId> commit_id = std::nullopt);
v1::Consistency AtLeast(uint64_t version, std::optional<CommitId> commit_id = std::nullopt);

template <typename Response>
Revision RevisionOf(const Response& response) {
  return {response.catalog_version(), CommitIdFromBytes(response.commit_id()).value()};
}

// A forced replace of the default catalog.
std::vector<v1::ImportRequest> ReplaceMessages(const v1::GetBaseResponse& base,
                                               std::span<const Digest> digests);

// A gRPC client of one catalog. Thread-safe; copy it to change a field.
struct Api {
  std::unique_ptr<grpc::ClientContext> NewContext() const;

  // Any unary method whose request names a catalog.
  template <typename Stub, typename Request, typename Response>
  StatusOr<Response> Call(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                       Response*),
                          std::type_identity_t<Request> request) const {
    request.set_catalog(catalog);
    Stub stub(channel);
    Response response;
    AB_RETURN_IF_ERROR(FromGrpc((stub.*method)(NewContext().get(), request, &response)));
    return response;
  }

  StatusOr<Answers> Ask(std::span<const Digest> digests,
                        const v1::Consistency& consistency = {}) const;
  StatusOr<v1::BatchExistsResponse> Ask(v1::BatchExistsRequest request) const;
  StatusOr<v1::ExistsResponse> Ask(v1::ExistsRequest request) const;
  // These two throw on an error.
  size_t CountPresent(std::span<const Digest> digests,
                      const v1::Consistency& consistency = {}) const;
  bool Has(const Digest& digest, const v1::Consistency& consistency = {}) const {
    return CountPresent({&digest, 1}, consistency) == 1;
  }

  StatusOr<Revision> Update(std::span<const Digest> add, std::span<const Digest> remove = {}) const;
  StatusOr<v1::UpdateResponse> Update(v1::UpdateRequest request) const;
  StatusOr<v1::ImportResponse> Import(const std::vector<v1::ImportRequest>& messages) const;
  StatusOr<v1::CatalogStatus> GetStatus() const;
  Status Rebuild() const;

  std::shared_ptr<grpc::Channel> channel;
  std::string catalog = "default";
  std::string token;
  Duration deadline = 60s;
};

// The real `artifact-bloom serve`, on ports of its own.
class Server {
 public:
  explicit Server(Strings options, Launch launch = {}, std::string program = kProgram);

  // Waits until it listens.
  void Start();
  // Throws unless a SIGTERM ends it with exit code 0, as it does not after a sanitizer's report.
  void Stop();
  void AwaitFilter(const std::string& catalog = "default") const;

  Process& process() { return *process_; }
  std::string log() const { return process_->err(); }
  int port() const { return port_; }
  int metrics_port() const { return metrics_port_; }
  std::string address() const { return LoopbackAddress(port_); }
  std::string metrics_address() const { return LoopbackAddress(metrics_port_); }
  HttpResponse Get(std::string_view path) const {
    return HttpGet(Cat("http://", metrics_address(), path));
  }
  // By its name after "artifact_bloom_". -1 if there is none.
  double Metric(std::string_view name, std::string_view catalog = "default") const;

  const Api& api() const { return api_; }
  const Api* operator->() const { return &api_; }
  // Runs a client command against it.
  Outcome Cli(const Strings& arguments, const std::string& input = "") const;

 private:
  const int port_ = FreePort();
  const int metrics_port_ = FreePort();
  const Strings options_;
  const Launch launch_;
  const std::string program_;
  const Api api_{LoopbackChannel(address())};
  std::unique_ptr<Process> process_;
};

}  // namespace artifact_bloom
