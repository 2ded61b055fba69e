#pragma once

#include <grpcpp/server_builder.h>

#include <memory>
#include <thread>

#include "server/listen_socket.h"

namespace artifact_bloom {

// Accepts connections and hands them to gRPC, whose own listener takes any number, and stops for
// good when the process runs out of files. Thread-safe.
class Acceptor {
 public:
  // Descriptors from `descriptor_limit` on are kept for the server's own use: a connection that
  // gets one is closed at once.
  Acceptor(std::unique_ptr<ListenSocket> socket, int descriptor_limit,
           std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> grpc)
      : socket_(std::move(socket)),
        name_(socket_->name()),
        descriptor_limit_(descriptor_limit),
        grpc_(std::move(grpc)) {}

  // Requires the gRPC server to be started.
  Status Start();
  // New connections are refused from here on.
  void Stop();

  const std::string& name() const { return name_; }
  // Whether a client could connect now.
  bool HasRoom() const;

 private:
  void Run(const std::stop_token& stop);

  std::unique_ptr<ListenSocket> socket_;
  const std::string name_;
  const int descriptor_limit_;
  const std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> grpc_;
  std::atomic<bool> is_accepting_ = false;
  std::jthread thread_;
};

}  // namespace artifact_bloom
