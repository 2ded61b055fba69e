#pragma once

#include <grpcpp/server_context.h>

#include <list>
#include <memory>
#include <mutex>
#include <thread>

#include "src/util/time.h"

namespace artifact_bloom {

// gRPC's blocking API only tells of a cancellation when asked. This asks for every call in
// progress, and turns the answer into a stop token. Thread-safe.
class CancelWatch {
 public:
  CancelWatch();

  // Watches until the result is destroyed, which must happen before the call returns.
  std::shared_ptr<const CallLimits> Watch(const grpc::ServerContext& context);

 private:
  struct Watched {
    const grpc::ServerContext* context;
    std::stop_source stop;
    CallLimits limits;
  };

  std::mutex mutex_;
  std::list<Watched> watched_;
  std::jthread thread_;
};

}  // namespace artifact_bloom
