#pragma once

#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <memory>

#include "server/acceptor.h"
#include "server/grpc/health_rpcs.h"
#include "server/grpc/receive_gate.h"
#include "server/options.h"

namespace artifact_bloom {

// The gRPC server. It only translates, since every rule is in the services. The main thread starts,
// maintains and drains it.
class GrpcFrontEnd {
 public:
  struct Parts {
    std::unique_ptr<ListenSocket> socket;
    std::shared_ptr<grpc::ServerCredentials> credentials;
    // See Acceptor.
    int descriptor_limit;
  };

  GrpcFrontEnd(const ServerOptions& options, Parts parts, Services& services,
               const Gatekeeper& gatekeeper);

  Status Start();
  // Call it a few times a second.
  void Maintain();
  // Refuses new calls, and waits for those in progress until `timeout`. Then stops the services.
  void Drain(Duration timeout);

  const std::string& address() const { return acceptor_.name(); }
  // Whether a new client could connect, and have a read answered.
  bool IsReady() const { return acceptor_.HasRoom() && services_.registry().CanAnswer(); }

 private:
  Services& services_;
  grpc::ServerBuilder builder_;
  Acceptor acceptor_;
  ReceiveGate gate_;
  Dispatcher dispatcher_;
  HealthRpcs health_{dispatcher_};
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace artifact_bloom
