#pragma once

#include <grpcpp/server_builder.h>

#include <memory>
#include <thread>

namespace artifact_bloom {

// grpc.health.v1.Health. gRPC's own implementation starts threads that compete with ours for the
// sockets, which cost single reads a third of their throughput. Thread-safe.
class HealthRpcs {
 public:
  explicit HealthRpcs(grpc::ServerBuilder& builder);

  ~HealthRpcs();

  // Once the server is built.
  void Start();
  void SetServing(bool is_serving);
  // Tells the watchers that it is not serving, and ends their calls.
  void Close();
  // After the server's Shutdown and before its destruction, since events refer to it.
  void Join() { thread_.join(); }

 private:
  class Service;

  const std::unique_ptr<Service> service_;
  std::jthread thread_;
};

}  // namespace artifact_bloom
