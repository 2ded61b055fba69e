#pragma once

#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>
#include <grpcpp/security/credentials.h>

#include <CLI/CLI.hpp>
#include <memory>
#include <string>

#include "artifact_bloom/v1/catalog.grpc.pb.h"
#include "artifact_bloom/v1/existence.grpc.pb.h"
#include "server/tls.h"
#include "src/digest/key.h"
#include "src/util/time.h"

namespace artifact_bloom {

// The options that say how to reach a server, and the calls to it.
class Client {
 public:
  void Declare(CLI::App& app);
  Status Connect();

  // Each of the rest requires Connect.
  v1::CatalogService::Stub& catalogs() { return *catalogs_; }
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

  // Waits out a rate limit or a full queue, within --timeout.
  StatusOr<v1::BatchExistsResponse> BatchExists(const v1::BatchExistsRequest& request);
  StatusOr<v1::GetStatusResponse> GetStatus(const std::string& catalog);
  StatusOr<KeyNormalization> NormalizationOf(const std::string& catalog);

 private:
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
