#include "server/grpc/conversions.h"

#include <algorithm>

namespace artifact_bloom {

// Abseil's codes are gRPC's.
grpc::Status ToGrpc(const Status& status) {
  if (status.ok()) return grpc::Status::OK;
  constexpr size_t kLongestMessage = 2000;  // It travels in a header.
  return {static_cast<grpc::StatusCode>(status.code()),
          ToValidUtf8(Cat(status).substr(0, kLongestMessage))};
}

TimePoint DeadlineOf(const grpc::ServerContext& context) {
  const auto deadline = context.deadline();
  if (deadline == std::chrono::system_clock::time_point::max()) return TimePoint::max();
  const Duration left = deadline - std::chrono::system_clock::now();
  return Clock::Real().Now() + std::min<Duration>(left, 24h * 365);
}

}  // namespace artifact_bloom
