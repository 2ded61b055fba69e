#include "src/refresh/load_schedule.h"

#include "src/refresh/rebuild_policy.h"

namespace artifact_bloom {

std::optional<LoadPlan> LoadSchedule::Next(const CatalogHead& head, const Snapshot* snapshot,
                                           bool is_rebuild) {
  const TimePoint now = context_.clock.Now();
  if (!std::exchange(has_tried_files_, true) && !is_rebuild) {
    load_began_ = now;
    return LoadPlan{.source = LoadSource::kSavedFiles};
  }
  const bool is_scan_due = is_rebuild || IsScanDue(head, snapshot);
  if (snapshot == nullptr && !is_scan_due) return std::nullopt;
  if (snapshot != nullptr && snapshot->saved && snapshot->saved->revision == snapshot->head)
    files_current_at_ = now;
  const bool is_rewrite_due = is_scan_due || now >= RewriteDueAt(*snapshot);
  // A set in memory is handed on to the next snapshot, so no load needs the memory for two.
  const bool builds_image = (snapshot == nullptr || !snapshot->has_set_in_memory()) &&
                            (is_scan_due || now >= memory_due_at_) &&
                            share_->Claim(head.live_count);
  if (!is_rewrite_due && !builds_image) return std::nullopt;
  const bool is_scan = is_scan_due || snapshot->exact == nullptr;
  load_began_ = now;
  return LoadPlan{
      .source = is_scan ? LoadSource::kDatabase : LoadSource::kExactSet,
      .writes_digest_file = context_.keeps_digest_files() && (is_scan || is_rewrite_due),
      .share = builds_image ? share_ : nullptr};
}

bool LoadSchedule::IsScanDue(const CatalogHead& head, const Snapshot* snapshot) {
  const ServingOptions& options = context_.options;
  if (too_large_at_ && head.live_count < *too_large_at_) {
    too_large_at_ = head.live_count;
    if (PlanFilter(SpecFor(options, head.live_count), options.max_filter_bytes).ok()) return true;
  }
  const TimePoint now = context_.clock.Now();
  // If there is an exact set, the new filter is built from that, and the database is spared the
  // scan.
  if (!scan_due_at_ && snapshot != nullptr && snapshot->exact == nullptr &&
      NeedsNewFilter(*snapshot))
    scan_due_at_ = now + Jitter(RescanWindow(head.live_count));
  return scan_due_at_ && *scan_due_at_ <= now;
}

// When the snapshot needs a new filter or a new digest file, short of a scan that is due anyway.
TimePoint LoadSchedule::RewriteDueAt(const Snapshot& snapshot) const {
  if (snapshot.exact != nullptr && NeedsNewFilter(snapshot)) return rewrite_due_at_;
  if (!context_.keeps_digest_files()) return TimePoint::max();
  const bool must_leave_memory =
      snapshot.has_set_in_memory() && !share_->Claim(snapshot.live_count);
  if (snapshot.exact == nullptr || must_leave_memory || !snapshot.saved ||
      HasManyUnmergedChanges(context_.options, snapshot)) {
    return rewrite_due_at_;
  }
  if (snapshot.saved->revision == snapshot.head) return TimePoint::max();
  return std::max(rewrite_due_at_, files_current_at_ + context_.options.merge_interval);
}

TimePoint LoadSchedule::QuietUntil(const Snapshot& snapshot) const {
  const TimePoint due = std::min(scan_due_at_.value_or(TimePoint::max()), RewriteDueAt(snapshot));
  return memory_due_at_ > context_.clock.Now() ? std::min(due, memory_due_at_) : due;
}

void LoadSchedule::NoteSuccess(const LoadPlan& plan, bool made_file) {
  Rest(plan, made_file);
  scan_backoff_.Reset();
  too_large_at_.reset();
  scan_due_at_.reset();
  if (plan.writes_digest_file && made_file) files_current_at_ = load_began_;
}

void LoadSchedule::NoteFailure(const LoadPlan& plan, const Status& cause, const CatalogHead& head) {
  Rest(plan, /*made_file=*/false);
  if (plan.source == LoadSource::kSavedFiles) return;
  const TimePoint now = context_.clock.Now();
  Duration pause = scan_backoff_.Next();
  if (absl::IsResourceExhausted(cause) && !HasCause(cause, Cause::kTooManyChanges)) {
    too_large_at_ = head.live_count;
    // The cause may be the machine's memory, which can come back.
    constexpr Duration kUntilMemoryMayBeFree = 5min;
    pause = kUntilMemoryMayBeFree;
  }
  if (plan.source == LoadSource::kDatabase) scan_due_at_ = now + pause;
  memory_due_at_ = std::max(memory_due_at_, now + pause);
  rewrite_due_at_ = std::max(rewrite_due_at_, now + pause);
}

void LoadSchedule::NoteSnapshotLost(const CatalogHead& head) {
  // Reads are slow meanwhile, so servers spread these scans over a shorter time than others.
  constexpr int kUrgency = 10;
  scan_due_at_ = context_.clock.Now() + Jitter(RescanWindow(head.live_count) / kUrgency);
}

// Keeps a catalog from being loaded all the time, as one at the edge of its share or on a bad disk
// would be. The rests are multiples of the time that the load took.
void LoadSchedule::Rest(const LoadPlan& plan, bool made_file) {
  constexpr int kRestAfterScan = 20;
  constexpr int kRestAfterMerge = 2;
  const TimePoint now = context_.clock.Now();
  const Duration took = now - load_began_;
  if (plan.share != nullptr) memory_due_at_ = now + (kRestAfterScan * took);
  if (!plan.writes_digest_file) return;
  if (made_file) {
    file_backoff_.Reset();
    rewrite_due_at_ = now + (kRestAfterMerge * took);
  } else {
    const int rest = plan.source == LoadSource::kDatabase ? kRestAfterScan : kRestAfterMerge;
    rewrite_due_at_ = now + std::max(rest * took, file_backoff_.Next());
  }
}

}  // namespace artifact_bloom
