#pragma once

#include <grpcpp/server_context.h>

#include <atomic>
#include <memory>
#include <string>

#include "src/access/token_table.h"

namespace artifact_bloom {

// Who is calling, and what they may do. Without a tokens file, everything.
class Caller {
 public:
  Caller() = default;
  Caller(std::shared_ptr<const Grant> grant, double rate_limit)
      : grant_(std::move(grant)), rate_limit_(rate_limit) {}

  Status Permit(std::string_view catalog, Role role) const {
    return grant_ == nullptr ? OkStatus() : grant_->Permit(catalog, role);
  }
  // Counts digests against the token's rate limit, or fails with RESOURCE_EXHAUSTED.
  Status Charge(uint64_t digests) const;
  // Waits for the allowance instead, as a stream must.
  Status ChargeOrWait(uint64_t digests, const std::stop_token& stop) const;

 private:
  Duration TryCharge(uint64_t digests) const;

  std::shared_ptr<const Grant> grant_;
  double rate_limit_ = 0;
};

class AccessControl {
 public:
  // An empty path lets everyone in. A limit of zero is none.
  AccessControl(std::string tokens_file, uint64_t rate_limit)
      : tokens_file_(std::move(tokens_file)), rate_limit_(static_cast<double>(rate_limit)) {}

  // Reads the file if it has changed. On an error, the last good content stays in force. For one
  // thread at a time.
  Status Reload();
  // Thread-safe.
  StatusOr<Caller> Identify(const grpc::ServerContext& context) const;

 private:
  const std::string tokens_file_;
  const double rate_limit_;
  std::atomic<std::shared_ptr<const TokenTable>> table_;
  Digest loaded_hash_{};
};

}  // namespace artifact_bloom
