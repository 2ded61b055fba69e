#include "src/refresh/load_schedule.h"

#include "src/refresh/rebuild_policy.h"

namespace artifact_bloom {

std::optional<LoadPlan> LoadSchedule::Next(const CatalogHead& head,
                                           const std::shared_ptr<const Snapshot>& snapshot,
                                           bool is_rebuild) {
  const bool are_files_next = !std::exchange(has_tried_files_, true) && !is_rebuild;
  std::optional<LoadPlan> plan;
  if (are_files_next) {
    plan = {.source = LoadSource::kSavedFiles};
  } else if (is_rebuild || IsScanDue(head, snapshot.get())) {
    plan = {.writes_digest_file = context_.keeps_digest_files()};
  } else {
    plan = Choose(head, snapshot.get());
  }
  if (!plan) return plan;
  // A complete known set is handed on to the next snapshot, so no load needs the memory for two.
  if (!are_files_next && CouldCompleteKnownSet(head, snapshot.get())) plan->share = share_;
  if (plan->source == LoadSource::kDiskSet) plan->snapshot = snapshot;
  load_began_ = context_.clock.Now();
  return plan;
}

bool LoadSchedule::IsScanDue(const CatalogHead& head, const Snapshot* snapshot) {
  const ServingOptions& options = context_.options;
  if (too_large_at_ && head.live_count < *too_large_at_) {
    too_large_at_ = head.live_count;
    if (PlanFilter(SpecFor(options, head.live_count), options.max_filter_bytes).ok()) return true;
  }
  const TimePoint now = context_.clock.Now();
  // With a digest file, a merge builds the new filter, and the database is spared the scan.
  if (!scan_due_at_ && snapshot != nullptr && snapshot->disk == nullptr && NeedsRescan(*snapshot))
    scan_due_at_ = now + Jitter(RescanWindow(head.live_count));
  return scan_due_at_ && *scan_due_at_ <= now;
}

// The loads that improve a snapshot whose filter needs no scan.
std::optional<LoadPlan> LoadSchedule::Choose(const CatalogHead& head, const Snapshot* snapshot) {
  if (snapshot == nullptr) return std::nullopt;
  const TimePoint now = context_.clock.Now();
  const bool has_file = snapshot->disk != nullptr;
  if (has_file && snapshot->disk->file()->label().revision == snapshot->head)
    files_current_at_ = now;
  if (has_file && now >= MergeDueAt(*snapshot))
    return LoadPlan{.source = LoadSource::kDiskSet, .writes_digest_file = true};
  if (!has_file && context_.keeps_digest_files() && now >= file_due_at_)
    return LoadPlan{.builds_filter = false, .writes_digest_file = true};
  if (now >= known_set_due_at_ && CouldCompleteKnownSet(head, snapshot)) {
    return LoadPlan{.source = has_file ? LoadSource::kDiskSet : LoadSource::kDatabase,
                    .builds_filter = false};
  }
  return std::nullopt;
}

TimePoint LoadSchedule::MergeDueAt(const Snapshot& snapshot) const {
  if (lacks_saved_filter_ || NeedsRescan(snapshot) ||
      HasManyUnmergedChanges(context_.options, snapshot)) {
    return file_due_at_;
  }
  if (snapshot.disk->file()->label().revision == snapshot.head) return TimePoint::max();
  return std::max(file_due_at_, files_current_at_ + context_.options.merge_interval);
}

bool LoadSchedule::CouldCompleteKnownSet(const CatalogHead& head, const Snapshot* snapshot) const {
  if (context_.options.max_cache_bytes == 0) return false;
  if (snapshot != nullptr && snapshot->knows_all()) return false;
  const bool has_file = snapshot != nullptr && snapshot->disk != nullptr;
  return (has_file ? share_->ClaimAllOrNothing(head.live_count) : share_->Claim(head.live_count)) >=
         head.live_count;
}

TimePoint LoadSchedule::QuietUntil(const Snapshot& snapshot) const {
  TimePoint due = scan_due_at_.value_or(TimePoint::max());
  if (snapshot.disk != nullptr) {
    due = std::min(due, MergeDueAt(snapshot));
  } else if (context_.keeps_digest_files()) {
    due = std::min(due, file_due_at_);
  }
  if (known_set_due_at_ > context_.clock.Now()) due = std::min(due, known_set_due_at_);
  return due;
}

void LoadSchedule::NoteSuccess(const LoadPlan& plan, bool made_file) {
  Rest(plan, made_file);
  scan_backoff_.Reset();
  if (plan.builds_filter) {
    too_large_at_.reset();
    scan_due_at_.reset();
  }
  if (plan.writes_digest_file && made_file) {
    files_current_at_ = load_began_;
    lacks_saved_filter_ = !plan.builds_filter;
  }
}

void LoadSchedule::NoteFailure(const LoadPlan& plan, const Status& cause, const CatalogHead& head) {
  Rest(plan, /*made_file=*/false);
  if (plan.source == LoadSource::kSavedFiles) return;
  const TimePoint now = context_.clock.Now();
  const bool is_scan = plan.source == LoadSource::kDatabase;
  if (absl::IsResourceExhausted(cause) && !HasCause(cause, Cause::kTooManyChanges) &&
      plan.builds_filter) {
    too_large_at_ = head.live_count;
    // The cause may be the machine's memory, which can come back.
    constexpr Duration kUntilMemoryMayBeFree = 5min;
    scan_due_at_ = file_due_at_ = now + kUntilMemoryMayBeFree;
  } else if (is_scan && (plan.builds_filter || HasCause(cause, Cause::kMiscounted))) {
    scan_due_at_ = now + scan_backoff_.Next();
  } else if (!plan.builds_filter) {
    known_set_due_at_ = now + scan_backoff_.Next();
  }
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
  if (plan.share != nullptr) known_set_due_at_ = now + (kRestAfterScan * took);
  if (!plan.writes_digest_file) return;
  if (made_file) {
    file_backoff_.Reset();
    file_due_at_ = now + (kRestAfterMerge * took);
  } else {
    const int rest = plan.source == LoadSource::kDatabase ? kRestAfterScan : kRestAfterMerge;
    file_due_at_ = now + std::max(rest * took, file_backoff_.Next());
  }
}

}  // namespace artifact_bloom
