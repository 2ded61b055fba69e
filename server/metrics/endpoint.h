#pragma once

#include <functional>
#include <memory>
#include <string>

#include "server/listen_socket.h"

struct MHD_Daemon;

namespace artifact_bloom {

// Serves /metrics, /healthz and /readyz. prometheus-cpp's own listener can serve only the first,
// and gives each connection a thread, even an idle one.
class MetricsEndpoint {
 public:
  static constexpr unsigned kMostConnections = 128;

  // Both are called on the endpoint's thread.
  struct Pages {
    std::function<std::string()> metrics;
    std::function<bool()> is_ready;
  };

  static StatusOr<std::unique_ptr<MetricsEndpoint>> Start(const std::string& address, Pages pages);
  ~MetricsEndpoint();

  std::string address() const { return socket_->name(); }

 private:
  explicit MetricsEndpoint(Pages pages) : pages_(std::move(pages)) {}

  Pages pages_;
  std::unique_ptr<ListenSocket> socket_;
  MHD_Daemon* daemon_ = nullptr;
};

}  // namespace artifact_bloom
