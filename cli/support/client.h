#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/security/credentials.h>

#include <CLI/CLI.hpp>
#include <memory>
#include <string>

#include "artifact_bloom/v1/catalog.grpc.pb.h"
#include "artifact_bloom/v1/existence.grpc.pb.h"
#include "cli/support/input.h"
#include "server/tls.h"
#include "src/util/time.h"

namespace artifact_bloom {

// Tells an operator whose lease or collection it is.
std::string ThisProcess();

// Fills a list of a request. Its label keeps the digests from a catalog of another algorithm.
inline void Pack(std::span<const Digest> digests, Algorithm algorithm, v1::DigestList& list) {
  list.set_packed(algorithm.Pack(digests));
  list.set_algorithm(std::string(algorithm.name()));
}

// A command's connection to a server: the options that say how to reach it, and the calls to it.
// After Connect, any thread may make calls.
class Client {
 public:
  void Declare(CLI::App& app);
  Status Connect();

  // Each of the rest requires Connect.
  v1::CatalogService::Stub& catalogs() { return *catalogs_; }
  const std::shared_ptr<grpc::Channel>& channel() const { return channel_; }
  // With the token, and without a deadline.
  std::unique_ptr<grpc::ClientContext> NewContext() const;
  Status Explain(const grpc::Status& status) const;

  Duration timeout() const { return timeout_; }

  // Gives `take` each message of a stream. An error of `take` ends the call.
  template <typename Message, typename Take>
  Status ReadStream(grpc::ClientContext& context, grpc::ClientReader<Message>& stream,
                    const Take& take) const {
    Status taken;
    for (Message message; taken.ok() && stream.Read(&message);) taken = take(message);
    if (!taken.ok()) context.TryCancel();
    const Status finished = Explain(stream.Finish());
    return taken.ok() ? finished : taken;
  }

  struct Retrying {
    // How long to go on after the first failure. If it is unset, --timeout applies.
    std::optional<Duration> give_up_after;
    // Whether each attempt has that as its deadline too. Otherwise it has none.
    bool is_quick = false;
  };
  // Makes a unary call that is safe to retry, and retries it through an outage or a rate limit.
  template <typename Stub, typename Request, typename Response>
  StatusOr<Response> CallWithRetries(Stub& stub,
                                     grpc::Status (Stub::*method)(grpc::ClientContext*,
                                                                  const Request&, Response*),
                                     const Request& request, const Retrying& how) const {
    Response response;
    AB_RETURN_IF_ERROR(Retry(how, [&](grpc::ClientContext& context) {
      return (stub.*method)(&context, request, &response);
    }));
    return response;
  }

  // Waits out a rate limit or a full queue, within --timeout.
  StatusOr<v1::BatchExistsResponse> BatchExists(const v1::BatchExistsRequest& request);
  StatusOr<v1::GetStatusResponse> GetStatus(const std::string& catalog);
  StatusOr<v1::CatalogStatus> DescribeCatalog(const std::string& catalog);
  // Tells `input` the catalog's algorithm, and how it normalizes text keys. If the input has keys,
  // returns the catalog's identity, to be sent with their digests so that they reach no other.
  // Otherwise returns "".
  StatusOr<std::string> PrepareInput(const std::string& catalog, Input& input);

 private:
  Status Retry(const Retrying& how,
               const std::function<grpc::Status(grpc::ClientContext&)>& attempt) const;
  StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Credentials(bool is_local) const;

  std::string server_ = "127.0.0.1:50051";
  std::string token_;
  TlsFiles tls_;
  std::string tls_server_name_;
  bool use_tls_ = false;
  bool insecure_ = false;
  Duration timeout_ = 2min;

  std::shared_ptr<grpc::Channel> channel_;
  std::unique_ptr<v1::ExistenceService::Stub> existence_;
  std::unique_ptr<v1::CatalogService::Stub> catalogs_;
};

}  // namespace artifact_bloom
