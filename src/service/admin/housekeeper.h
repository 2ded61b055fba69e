#pragma once

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <thread>

#include "src/catalog/admin.h"
#include "src/refresh/registry.h"
#include "src/service/options.h"
#include "src/util/mutex.h"

namespace artifact_bloom {

struct LongLock {
  std::string holder;
  // At least this long.
  Duration held_for;
};

// Prunes old versions, and watches for catalogs whose lock is held for long. Thread-safe.
class Housekeeper {
 public:
  Housekeeper(const ServiceOptions& options, CatalogAdmin& admin, const Registry& registry,
              const Clock& clock);

  std::optional<LongLock> LongLockOf(const std::string& catalog) const;
  void PruneSoon() { is_pruning_wanted_ = true; }

 private:
  struct SeenLock {
    LockHolder holder;
    TimePoint first_seen;
    TimePoint last_seen;
    bool is_logged = false;
  };

  void KeepPruning(std::optional<Duration> wanted, const std::stop_token& stop);
  void KeepWatchingLocks(const std::stop_token& stop);
  void NoteLocks(std::vector<LockHolder> holders);

  CatalogAdmin& admin_;
  const Registry& registry_;
  const Clock& clock_;
  std::atomic<bool> is_pruning_wanted_ = false;
  mutable Mutex mutex_;
  std::map<std::string, SeenLock> locks_ ABSL_GUARDED_BY(mutex_);
  std::jthread pruner_;
  std::jthread lock_watcher_;
};

}  // namespace artifact_bloom
