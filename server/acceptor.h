#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <thread>

#include "server/listen_socket.h"

namespace artifact_bloom {

// Accepts connections and hands them to a front end. gRPC's own listener takes any number, and
// stops for good when the process runs out of files. Thread-safe.
class Acceptor {
 public:
  // Takes ownership of `client`.
  using HandOver = std::function<void(int listener, int client)>;

  // Descriptors from `descriptor_limit` on are kept for the server's own use: a connection that
  // gets one is closed at once.
  Acceptor(std::unique_ptr<ListenSocket> socket, int descriptor_limit, HandOver hand_over)
      : socket_(std::move(socket)),
        name_(socket_->name()),
        descriptor_limit_(descriptor_limit),
        hand_over_(std::move(hand_over)) {}

  // Requires the front end to be started.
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
  const HandOver hand_over_;
  std::atomic<bool> is_accepting_ = false;
  std::jthread thread_;
};

}  // namespace artifact_bloom
