#include "src/refresh/cache_budget.h"

#include <utility>

namespace artifact_bloom {

CacheBudget::Share::Share(CacheBudget& budget) : budget_(budget) {
  const MutexLock lock(budget_.mutex_);
  account_ = budget_.accounts_.emplace(budget_.accounts_.end());
}

CacheBudget::Share::~Share() {
  const MutexLock lock(budget_.mutex_);
  budget_.Update(*account_, {});
  budget_.accounts_.erase(account_);
}

bool CacheBudget::Share::Claim(uint64_t live_count) {
  const uint64_t wanted = BytesToHold(live_count);
  const MutexLock lock(budget_.mutex_);
  budget_.Update(*account_, {wanted, account_->held_bytes});
  // A newcomer waits until those who must make room have done so.
  const bool has_room =
      account_->held_bytes > 0 || budget_.total_.held_bytes + wanted <= budget_.bytes_;
  if (!has_room || !budget_.IsEntitled(*account_)) return false;
  budget_.Update(*account_, {wanted, wanted});
  return true;
}

void CacheBudget::Share::Release() {
  const MutexLock lock(budget_.mutex_);
  budget_.Update(*account_, {account_->wanted_bytes, 0});
}

void CacheBudget::Update(Account& account, const Account& updated) {
  total_.wanted_bytes += updated.wanted_bytes - account.wanted_bytes;
  total_.held_bytes += updated.held_bytes - account.held_bytes;
  account = updated;
}

// Whether the account fits together with all that come before it. A set in memory ranks as a
// quarter smaller, so that two catalogs of about one size do not keep displacing each other.
bool CacheBudget::IsEntitled(const Account& account) const {
  if (total_.wanted_bytes <= bytes_) return true;
  const auto rank = [this](const Account& of) {
    const bool may_stay = of.held_bytes > 0 && of.wanted_bytes <= bytes_;
    return std::pair(of.wanted_bytes - (may_stay ? of.wanted_bytes / 4 : 0),
                     reinterpret_cast<uintptr_t>(&of));
  };
  uint64_t bytes = 0;
  for (const Account& other : accounts_) {
    if (rank(other) <= rank(account)) bytes += other.wanted_bytes;
  }
  return bytes <= bytes_;
}

}  // namespace artifact_bloom
