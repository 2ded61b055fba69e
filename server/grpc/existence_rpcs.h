#pragma once

#include <grpcpp/server_builder.h>

#include <memory>
#include <vector>

#include "server/access_control.h"
#include "src/service/existence_service.h"

namespace artifact_bloom {

// Serves Exists and BatchExists on completion queues, which take about 1.5 times the calls of the
// callback API.
class ExistenceRpcs {
 public:
  ExistenceRpcs(grpc::ServerBuilder& builder, size_t threads, ExistenceService& service,
                const AccessControl& access);

  ~ExistenceRpcs();

  // Requires the gRPC server to be started.
  void Start();
  // Waits for the calls to end: after the server's Shutdown, and while the server still exists.
  void Join();

 private:
  class RawService;
  struct Queue;
  template <typename Request, typename Response>
  class Call;

  ExistenceService& service_;
  const AccessControl& access_;
  std::unique_ptr<RawService> raw_service_;
  std::vector<std::unique_ptr<Queue>> queues_;
};

}  // namespace artifact_bloom
