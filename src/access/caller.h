#pragma once

#include <atomic>
#include <memory>
#include <string_view>

#include "absl/hash/hash.h"
#include "src/access/token_table.h"

namespace artifact_bloom {

class Gatekeeper;

// Who is making a request, and what they may do. A default one may do everything, as any caller of
// a server without tokens may. It is cheap to copy, and thread-safe.
class Caller {
 public:
  Caller() = default;

  Status Permit(std::string_view catalog, Role role) const {
    return grant_ == nullptr ? OkStatus() : grant_->Permit(catalog, role);
  }
  // For a call whose catalog is not known yet.
  Status PermitRole(Role role) const {
    return grant_ == nullptr ? OkStatus() : grant_->PermitRole(role);
  }
  // Like Permit, but by the tokens in force now: for a call that has gone on for a while.
  Status PermitStill(std::string_view catalog, Role role) const;

  // Counts digests against the token's rate limit, or fails with RESOURCE_EXHAUSTED.
  Status Charge(uint64_t digests) const;
  // Counts them in any case, as a stream must. Returns how long the stream is to pause.
  Duration ChargeOnCredit(uint64_t digests) const;

  // For `log` and for the server's own log: "token NAME", or what else is known of the caller.
  std::string Describe() const {
    if (grant_ == nullptr) return "a client";
    return grant_->name.empty() ? "a token without a name" : "token " + grant_->name;
  }
  // Null if the caller need not share the requests' memory.
  MemoryShare memory_share() const { return grant_ == nullptr ? nullptr : grant_->memory; }
  // The same for all calls with one token, and never zero.
  uint64_t number() const { return grant_ == nullptr ? 1 : absl::HashOf(grant_->token_hash) | 1; }

 private:
  friend class Gatekeeper;

  const Gatekeeper* gatekeeper_ = nullptr;
  std::shared_ptr<const Grant> grant_;
};

// Turns credentials into callers. It lets everyone in until it is given tokens. Thread-safe.
class Gatekeeper {
 public:
  // `rate_limit` is in digests a second for each token. Zero is none.
  Gatekeeper(uint64_t rate_limit, const Clock& clock)
      : rate_limit_(static_cast<double>(rate_limit)), clock_(clock) {}

  // Puts the content of a tokens file in force, and returns how many tokens it has. On an error,
  // nothing changes.
  StatusOr<size_t> SetTokens(std::string_view text);

  bool has_tokens() const { return has_tokens_; }
  // It changes with the tokens, so that a connection which stays open can be identified again.
  uint64_t generation() const { return generation_; }
  // How often a token was given that is not known.
  uint64_t refusal_count() const { return refusal_count_; }
  // `authorization` is the value of that header, or empty.
  StatusOr<Caller> Identify(std::string_view authorization) const;

 private:
  friend class Caller;

  const double rate_limit_;
  const Clock& clock_;
  std::atomic<bool> has_tokens_ = false;
  std::atomic<uint64_t> generation_ = 0;
  mutable std::atomic<uint64_t> refusal_count_ = 0;
  std::atomic<std::shared_ptr<const TokenTable>> table_;
};

}  // namespace artifact_bloom
