#include "src/refresh/restore_watch.h"

#include "src/util/log.h"

namespace artifact_bloom {

RestoreWatch::RestoreWatch(const ServingContext& context, const CatalogHead& first)
    : context_(context),
      is_restored_(first.is_collected && first.is_restored),
      is_collected_(first.is_collected),
      polled_(first.revision),
      checked_at_ms_(first.checked_at_ms),
      snapshot_checked_at_ms_(first.checked_at_ms) {}

void RestoreWatch::Suspect(const Revision& seen) {
  const MutexLock lock(mutex_);
  if (!is_collected_) return;
  std::optional<Suspicion>& slot = suspect_ && suspect_->seen != seen ? next_suspect_ : suspect_;
  slot = slot.value_or(Suspicion{seen, snapshot_checked_at_ms_});
  is_restored_ = true;
}

bool RestoreWatch::IsAtRest(const CatalogHead& head) const {
  const MutexLock lock(mutex_);
  return !suspect_ && !HasGoneBack(head);
}

// The second case is a restored dump from before the catalog's first lease.
bool RestoreWatch::HasGoneBack(const CatalogHead& head) const {
  return is_collected_ && ((head.revision.version <= polled_.version && head.revision != polled_) ||
                           (head.is_restored && !head.is_collected && !has_lost_));
}

void RestoreWatch::Advance(const CatalogHead& head, bool snapshot_has_head) {
  MutexLock lock(mutex_);
  is_collected_ = !head.follows_store && (is_collected_ || head.is_collected);
  if (HasGoneBack(head)) suspect_ = Suspicion{polled_, checked_at_ms_};
  polled_ = head.revision;
  // Whatever was lost before a replace or a collection made the catalog agree with its store again
  // no longer matters.
  const auto is_settled = [&](uint64_t checked_at_ms) {
    return !head.is_restored && checked_at_ms < head.checked_at_ms;
  };
  if (!is_collected_ || (suspect_ && is_settled(suspect_->checked_at_ms))) {
    suspect_.reset();
    next_suspect_.reset();
  }
  if (!is_collected_ || is_settled(checked_at_ms_)) has_lost_ = false;
  checked_at_ms_ = head.checked_at_ms;
  if (snapshot_has_head) snapshot_checked_at_ms_ = head.checked_at_ms;
  if (const std::optional<Suspicion> suspect = suspect_) {
    is_restored_ = true;
    lock.Unlock();
    const StatusOr<bool> is_lost =
        context_.change_log.RecordRestore(head, suspect->seen, context_.stop);
    lock.Lock();
    if (is_lost.ok()) suspect_ = std::exchange(next_suspect_, std::nullopt);
    if (is_lost.value_or(false) && !std::exchange(has_lost_, true))
      LogWarning(MayNameDeletedBlobs(head.name));
  }
  is_restored_ = is_collected_ && (head.is_restored || has_lost_ || suspect_.has_value());
}

}  // namespace artifact_bloom
