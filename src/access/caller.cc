#include "src/access/caller.h"

#include <algorithm>

namespace artifact_bloom {

Status Caller::PermitStill(std::string_view catalog, Role role) const {
  if (grant_ == nullptr) return OkStatus();
  const auto table = gatekeeper_->table_.load();
  const Grant* grant = table->FindHash(grant_->token_hash);
  if (grant == nullptr) return Unauthenticated("the token was revoked; nothing was changed");
  return grant->Permit(catalog, role);
}

Status Caller::Charge(uint64_t digests) const {
  if (grant_ == nullptr || gatekeeper_->rate_limit_ == 0) return OkStatus();
  const Duration wait = grant_->limiter->TryTake(
      std::max<uint64_t>(digests, 1), gatekeeper_->rate_limit_, gatekeeper_->clock_.Now());
  if (wait == 0s) return OkStatus();
  return ResourceExhausted("this token is over its rate limit; retry in ",
                           FormatDuration(wait + 1ms));
}

Duration Caller::ChargeOnCredit(uint64_t digests) const {
  if (grant_ == nullptr || gatekeeper_->rate_limit_ == 0) return 0s;
  return grant_->limiter->TakeOnCredit(std::max<uint64_t>(digests, 1), gatekeeper_->rate_limit_,
                                       gatekeeper_->clock_.Now());
}

StatusOr<size_t> Gatekeeper::SetTokens(std::string_view text) {
  AB_ASSIGN_OR_RETURN(TokenTable table, TokenTable::Parse(text, table_.load().get()));
  const size_t size = table.size();
  table_ = std::make_shared<const TokenTable>(std::move(table));
  has_tokens_ = true;
  ++generation_;
  return size;
}

StatusOr<Caller> Gatekeeper::Identify(std::string_view authorization) const {
  Caller caller;
  if (!has_tokens_) return caller;
  constexpr std::string_view kScheme = "bearer ";
  if (!StartsWithIgnoringCase(authorization, kScheme)) {
    return Unauthenticated(
        "this server needs a token: send 'authorization: Bearer TOKEN', or use --token");
  }
  const auto table = table_.load();
  const Grant* grant = table->Find(Trim(authorization.substr(kScheme.size())));
  if (grant == nullptr) {
    ++refusal_count_;
    return Unauthenticated("the token is not known");
  }
  caller.gatekeeper_ = this;
  caller.grant_ = {table, grant};
  return caller;
}

}  // namespace artifact_bloom
