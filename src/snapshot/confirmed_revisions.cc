#include "src/snapshot/confirmed_revisions.h"

#include <utility>

namespace artifact_bloom {

void ConfirmedRevisions::Add(const Revision& revision) {
  const MutexLock lock(mutex_);
  AddLocked(revision);
}

bool ConfirmedRevisions::Contains(const Revision& revision) {
  const MutexLock lock(mutex_);
  if (const auto entry = recent_.find(revision.version); entry != recent_.end())
    return entry->second == revision.commit_id;
  const auto entry = older_.find(revision.version);
  if (entry == older_.end() || entry->second != revision.commit_id) return false;
  AddLocked(revision);
  return true;
}

void ConfirmedRevisions::AddLocked(const Revision& revision) {
  // Both maps together then take about 100 KiB.
  constexpr size_t kMostRecent = 1700;
  if (recent_.size() >= kMostRecent) older_ = std::exchange(recent_, {});
  recent_[revision.version] = revision.commit_id;
}

}  // namespace artifact_bloom
