#pragma once

#include <atomic>

#include "server/grpc/dispatcher.h"

namespace artifact_bloom {

// grpc.health.v1.Health, which needs no token. gRPC's own implementation starts threads that
// compete with ours for the sockets, which cost single reads a third of their throughput.
// Thread-safe.
class HealthRpcs {
 public:
  explicit HealthRpcs(Dispatcher& dispatcher);

  void SetServing(bool is_serving) { is_serving_ = is_serving; }
  // Tells the watchers that it is not serving, and ends their calls.
  void Close() { is_closed_ = true; }

 private:
  class Watcher;

  int StatusFor(const std::string& service) const;

  std::atomic<bool> is_serving_ = false;
  std::atomic<bool> is_closed_ = false;
};

}  // namespace artifact_bloom
