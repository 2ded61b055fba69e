#include "src/refresh/cache_budget.h"

#include <algorithm>
#include <vector>

#include "src/snapshot/known_set.h"

namespace artifact_bloom {
namespace {

uint64_t BytesToHold(uint64_t digests) {
  return KnownSet::kFixedBytes + (digests * KnownSet::kBytesPerDigest);
}

}  // namespace

CacheBudget::Share::Share(CacheBudget& budget) : budget_(budget) {
  const MutexLock lock(budget_.mutex_);
  account_ = budget_.accounts_.emplace(budget_.accounts_.end());
}

CacheBudget::Share::~Share() {
  const MutexLock lock(budget_.mutex_);
  budget_.Resize(*account_, 0);
  budget_.accounts_.erase(account_);
}

uint64_t CacheBudget::Share::Claim(uint64_t live_count) {
  const MutexLock lock(budget_.mutex_);
  const uint64_t bytes = budget_.Resize(*account_, BytesToHold(live_count));
  return (bytes - std::min(bytes, KnownSet::kFixedBytes)) / KnownSet::kBytesPerDigest;
}

uint64_t CacheBudget::Share::ClaimAllOrNothing(uint64_t live_count) {
  const uint64_t wanted = BytesToHold(live_count);
  const MutexLock lock(budget_.mutex_);
  if (wanted <= budget_.bytes_ && budget_.Resize(*account_, wanted) == wanted) return live_count;
  // A claim within the ceiling stays, so that the others make room for it.
  if (wanted > budget_.ceiling_bytes_) budget_.Resize(*account_, 0);
  return 0;
}

uint64_t CacheBudget::Resize(Account& account, uint64_t wanted_bytes) {
  if (account.wanted_bytes != wanted_bytes) {
    wanted_bytes_ = wanted_bytes_ - account.wanted_bytes + wanted_bytes;
    account.wanted_bytes = wanted_bytes;
    ceiling_bytes_ = wanted_bytes_ <= bytes_ ? bytes_ : FindCeiling();
  }
  granted_bytes_ -= account.granted_bytes;
  account.granted_bytes = std::min({wanted_bytes, ceiling_bytes_, bytes_ - granted_bytes_});
  granted_bytes_ += account.granted_bytes;
  return account.granted_bytes;
}

uint64_t CacheBudget::FindCeiling() const {
  std::vector<uint64_t> wants(accounts_.size());
  std::ranges::transform(accounts_, wants.begin(), &Account::wanted_bytes);
  std::ranges::sort(wants);
  uint64_t left = bytes_;
  for (size_t i = 0; i < wants.size(); ++i) {
    const uint64_t equal_part = left / (wants.size() - i);
    if (wants[i] > equal_part) return equal_part;
    left -= wants[i];
  }
  return bytes_;
}

}  // namespace artifact_bloom
