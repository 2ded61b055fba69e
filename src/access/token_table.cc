#include "src/access/token_table.h"

#include <openssl/crypto.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "src/catalog/revision.h"

namespace artifact_bloom {
namespace {

constexpr std::array<std::string_view, 4> kRoleNames = {"read", "upload", "write", "admin"};

StatusOr<Grant> ParseGrant(std::vector<std::string> words) {
  const char first = words[0].front();
  if ((first == '"' || first == '\'') &&
      (words[0].ends_with(first) || words.back().ends_with(first)))
    return InvalidArgument("it has quotes, which would be part of the token; remove them");
  if (words.size() < 3) return InvalidArgument("expected TOKEN ROLE CATALOG[,CATALOG...]");
  if (!std::ranges::all_of(words[0], [](char c) { return absl::ascii_isgraph(c); })) {
    return InvalidArgument("a token must be printable ASCII");
  }
  const auto* role = std::ranges::find(kRoleNames, words[1]);
  if (role == kRoleNames.end())
    return InvalidArgument("the role must be read, upload, write or admin");
  Grant grant{Sha256::Of(words[0]), static_cast<Role>(role - kRoleNames.begin())};
  if (constexpr std::string_view kName = "name=";
      words.size() > 3 && words.back().starts_with(kName)) {
    grant.name = words.back().substr(kName.size());
    words.pop_back();
    if (!CheckCatalogName(ToLower(grant.name)).ok())
      return InvalidArgument("a name has up to 63 letters, digits, '.', '_' and '-'");
  }
  std::string list = words[2];
  for (size_t i = 3; i < words.size(); ++i) {
    if (!list.ends_with(',') && !words[i].starts_with(',')) {
      return InvalidArgument("separate catalogs with commas, and write a name last, as name=NAME");
    }
    list += words[i];
  }
  for (std::string& name : std::vector<std::string>(absl::StrSplit(list, ','))) {
    if (name != "*" && !CheckCatalogName(name).ok()) {
      return InvalidArgument("the list holds something that is neither a catalog name nor *");
    }
    grant.catalogs.insert(std::move(name));
  }
  return grant;
}

constexpr Duration kBurst = 1s;

Duration TimeToEarn(uint64_t digests, double per_second) {
  return std::chrono::duration_cast<Duration>(
      std::chrono::duration<double>(static_cast<double>(digests) / per_second));
}

}  // namespace

Duration RateLimiter::TakeOnCredit(uint64_t digests, double per_second, TimePoint now) {
  const MutexLock lock(mutex_);
  paid_until_ = std::max(paid_until_, now) + TimeToEarn(digests, per_second);
  return std::max<Duration>(paid_until_ - now - kBurst, 0s);
}

Duration RateLimiter::TryTake(uint64_t digests, double per_second, TimePoint now) {
  const Duration cost = TimeToEarn(digests, per_second);
  const MutexLock lock(mutex_);
  const TimePoint start = std::max(paid_until_, now);
  const Duration wait = (start - now) + std::min(cost, kBurst) - kBurst;
  if (wait > 0s) return wait;
  paid_until_ = start + cost;
  return 0s;
}

Status Grant::Permit(std::string_view catalog, Role needed) const {
  if (!Covers(catalog)) return PermissionDenied("this token may not use that catalog");
  return PermitRole(needed);
}

Status Grant::PermitRole(Role needed) const {
  if (needed <= role) return OkStatus();
  if (needed == Role::kAdmin)
    return PermissionDenied("creating and dropping catalogs needs a token with the role admin");
  return PermissionDenied(role == Role::kRead
                              ? "this token may read, but not write or list digests"
                              : "this token may check, lease, and add under a lease; this call "
                                "needs one with the role write");
}

StatusOr<TokenTable> TokenTable::Parse(std::string_view text, const TokenTable* previous) {
  TokenTable table;
  size_t number = 0;
  const std::string content =
      absl::StrReplaceAll(std::string(text), {{"\r\n", "\n"}, {"\r", "\n"}});
  for (const auto line : absl::StrSplit(content, '\n')) {
    ++number;
    std::vector<std::string> words =
        absl::StrSplit(line, absl::ByAnyChar(" \t"), absl::SkipEmpty());
    words.erase(std::ranges::find_if(words, [](const auto& word) { return word[0] == '#'; }),
                words.end());
    if (words.empty()) continue;
    StatusOr<Grant> grant = ParseGrant(std::move(words));
    if (!grant.ok()) return WithContext(grant.status(), "line ", number);
    if (table.FindHash(grant->token_hash) != nullptr) {
      return InvalidArgument("line ", number, ": this token is on an earlier line too");
    }
    if (const Grant* old = previous == nullptr ? nullptr : previous->FindHash(grant->token_hash)) {
      grant->limiter = old->limiter;
      grant->memory = old->memory;
    }
    if (grant->memory == nullptr) grant->memory = std::make_shared<MemoryShare::element_type>(0);
    table.grants_.push_back(*std::move(grant));
  }
  if (table.size() == 1) table.grants_.front().memory = nullptr;
  return table;
}

const Grant* TokenTable::FindHash(const Digest& hash) const {
  const Grant* found = nullptr;
  for (const Grant& grant : grants_) {
    if (CRYPTO_memcmp(grant.token_hash.bytes.data(), hash.bytes.data(), Digest::kSize) == 0) {
      found = &grant;
    }
  }
  return found;
}

}  // namespace artifact_bloom
