#include "server/access_control.h"

#include <algorithm>

#include "platform/file.h"
#include "src/util/log.h"

namespace artifact_bloom {

Duration Caller::TryCharge(uint64_t digests) const {
  if (grant_ == nullptr || rate_limit_ == 0) return 0s;
  return grant_->limiter->TryTake(std::max<uint64_t>(digests, 1), rate_limit_, Clock::Real().Now());
}

Status Caller::Charge(uint64_t digests) const {
  const Duration wait = TryCharge(digests);
  if (wait == 0s) return OkStatus();
  return ResourceExhausted("this token is over its rate limit; retry in ",
                           FormatDuration(wait + 1ms));
}

Status Caller::ChargeOrWait(uint64_t digests, const std::stop_token& stop) const {
  for (Duration wait; (wait = TryCharge(digests)) > 0s;) {
    if (!SleepFor(wait, stop)) return Cancelled("the call was cancelled");
  }
  return OkStatus();
}

Status AccessControl::Reload() {
  if (tokens_file_.empty()) return OkStatus();
  AB_ASSIGN_OR_RETURN(const std::string content, ReadSmallFile(tokens_file_));
  const Digest hash = Sha256::Of(content);
  if (hash == loaded_hash_) return OkStatus();
  const size_t mark = content.starts_with("\xef\xbb\xbf") ? 3 : 0;
  StatusOr<TokenTable> table =
      TokenTable::Parse(std::string_view(content).substr(mark), table_.load().get());
  if (!table.ok()) return WithContext(table.status(), tokens_file_);
  LogInfo("read ", table->size(), " tokens from ", tokens_file_);
  table_ = std::make_shared<const TokenTable>(*std::move(table));
  loaded_hash_ = hash;
  return OkStatus();
}

StatusOr<Caller> AccessControl::Identify(const grpc::ServerContext& context) const {
  if (tokens_file_.empty()) return Caller();
  const auto header = context.client_metadata().find("authorization");
  const std::string_view value =
      header == context.client_metadata().end()
          ? std::string_view()
          : std::string_view(header->second.data(), header->second.size());
  constexpr std::string_view kScheme = "bearer ";
  if (!StartsWithIgnoringCase(value, kScheme)) {
    return Unauthenticated(
        "this server needs a token: send 'authorization: Bearer TOKEN', or use --token");
  }
  const std::shared_ptr<const TokenTable> table = table_.load();
  const Grant* grant = table->Find(Trim(value.substr(kScheme.size())));
  if (grant == nullptr) return Unauthenticated("the token is not known");
  return Caller({table, grant}, rate_limit_);
}

}  // namespace artifact_bloom
