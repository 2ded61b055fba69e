#include "src/service/admin/housekeeper.h"

#include <algorithm>
#include <utility>

#include "src/util/log.h"

namespace artifact_bloom {

Housekeeper::Housekeeper(const ServiceOptions& options, CatalogAdmin& admin,
                         const Registry& registry, const Clock& clock)
    : admin_(admin), registry_(registry), clock_(clock) {
  if (!options.read_only) {
    pruner_ = std::jthread([this, retention = options.retention](const std::stop_token& stop) {
      KeepPruning(retention, stop);
    });
  }
  lock_watcher_ = std::jthread([this](const std::stop_token& stop) { KeepWatchingLocks(stop); });
}

std::optional<LongLock> Housekeeper::LongLockOf(const std::string& catalog) const {
  const MutexLock lock(mutex_);
  const auto entry = locks_.find(catalog);
  if (entry == locks_.end()) return std::nullopt;
  const SeenLock& seen = entry->second;
  if (seen.last_seen == seen.first_seen) return std::nullopt;
  return LongLock{seen.holder.description, seen.last_seen - seen.first_seen};
}

void Housekeeper::KeepPruning(std::optional<Duration> wanted, const std::stop_token& stop) {
  constexpr Duration kShortestPause = 200ms;
  for (Duration left{}; SleepFor(kShortestPause, stop);) {
    left -= kShortestPause;
    if (!registry_.database_status().ok()) continue;
    if (!is_pruning_wanted_.exchange(false) && left > 0s) continue;
    const StatusOr<Duration> retention = admin_.AgreeOnRetention(wanted, stop);
    if (retention.ok() && std::exchange(wanted, std::nullopt).value_or(*retention) != *retention) {
      LogWarning("the retention stays ", FormatDuration(*retention),
                 ", since only a maintainer's --retention changes it");
    }
    if (const Status pruned = retention.ok() ? admin_.Prune(*retention, stop) : retention.status();
        !pruned.ok() && !stop.stop_requested()) {
      LogWarning("pruning failed: ", pruned);
    }
    const Duration interval =
        std::clamp<Duration>(retention.value_or(4s) / 4, kShortestPause, 1min);
    left = interval + Jitter(interval / 4);
  }
}

void Housekeeper::KeepWatchingLocks(const std::stop_token& stop) {
  while (SleepFor(1s, stop)) {
    // The poll reports trouble with the database.
    const bool is_up = registry_.database_status().ok();
    NoteLocks(is_up ? admin_.ReadLockHolders(stop).value_or(std::vector<LockHolder>())
                    : std::vector<LockHolder>());
  }
}

void Housekeeper::NoteLocks(std::vector<LockHolder> holders) {
  constexpr Duration kWorthLogging = 5s;
  const TimePoint now = clock_.Now();
  const MutexLock lock(mutex_);
  std::map<std::string, SeenLock> before = std::exchange(locks_, {});
  for (LockHolder& holder : holders) {
    SeenLock& seen = locks_[holder.catalog];
    const SeenLock& earlier = before[holder.catalog];
    seen = earlier.holder.transaction == holder.transaction ? earlier : SeenLock{.first_seen = now};
    seen.holder = std::move(holder);
    seen.last_seen = now;
    if (now - seen.first_seen >= kWorthLogging && !std::exchange(seen.is_logged, true)) {
      LogWarning("catalog ", seen.holder.catalog, ": its lock has been held for ",
                 FormatDuration(kWorthLogging), " by ", seen.holder.description);
    }
  }
}

}  // namespace artifact_bloom
