#include "src/serving/snapshot_keeper.h"

#include <utility>

#include "src/serving/rescan_policy.h"
#include "src/serving/scanner.h"
#include "src/util/log.h"

namespace artifact_bloom {
namespace {

// Whether a follower that failed so can never catch up. Other errors may pass.
bool IsDeadEnd(const Status& failure) {
  return HasCause(failure, Cause::kLostHistory) || HasCause(failure, Cause::kTooManyChanges);
}

}  // namespace

SnapshotKeeper::SnapshotKeeper(const ServingContext& context, std::string catalog,
                               Publisher& publisher, std::shared_ptr<CatalogCounters> counters,
                               std::function<void()> wake)
    : context_(context),
      catalog_(std::move(catalog)),
      publisher_(publisher),
      counters_(std::move(counters)),
      wake_(std::move(wake)),
      share_(std::make_shared<CacheBudget::Share>(context.cache_budget)),
      has_tried_file_(context.archive == nullptr) {}

bool SnapshotKeeper::Advance(const CatalogHead& head, TimePoint read_began) {
  bool is_current = follower_ != nullptr && Follow(head);
  if (is_loading()) {
    const Follower* before = follower_.get();
    AdvanceSuccessor(head);
    // A successor has read to the primary's head just now.
    is_current = is_current || follower_.get() != before;
  }
  if (!is_loading()) {
    if (const std::optional<LoadKind> due = DueLoad(head)) StartLoad(*due, head);
  }
  Admit({});
  if (is_current) publisher_.Confirm(read_began);
  return is_current;
}

bool SnapshotKeeper::IsAtRest(const CatalogHead& head) const {
  return follower_ != nullptr && follower_->snapshot()->head == head.revision &&
         !follower_->is_busy() && !follower_->is_folding() && !is_loading() &&
         !publisher_.has_retired();
}

bool SnapshotKeeper::Include(const Revision& since, const Changes& changes) {
  if (follower_ == nullptr || follower_->is_busy()) return false;
  if (follower_->head() == since && since != changes.end.revision) follower_->Apply(changes);
  Publish();
  return follower_->snapshot()->head == changes.end.revision;
}

void SnapshotKeeper::Admit(std::span<const Sighting> sightings) {
  if (follower_ != nullptr) follower_->Tend(sightings, is_loading() && load_fills_known_set_);
  Publish();
}

void SnapshotKeeper::FailRebuilds(const Status& cause) {
  for (const auto& done : std::exchange(rebuilds_waiting_, {})) done(cause);
  for (const auto& done : std::exchange(rebuilds_running_, {})) done(cause);
}

bool SnapshotKeeper::Follow(const CatalogHead& head) {
  if (!follower_->is_busy() && follower_->snapshot()->head == head.revision) return true;
  const StatusOr<bool> followed = follower_->CatchUp();
  if (!IsDeadEnd(followed.status())) return followed.value_or(false);

  if (HasCause(followed.status(), Cause::kLostHistory)) ++counters_->lost_histories;
  LogWarning("catalog ", catalog_,
             ": answering unfiltered until a rescan ends: ", followed.status());
  problem_ = followed.status();
  follower_.reset();
  Publish();
  // Reads are slow meanwhile, so servers spread these scans over a shorter time than others.
  constexpr int kUrgency = 10;
  scan_due_at_ = context_.clock.Now() + Jitter(RescanWindow(head.live_count) / kUrgency);
  return false;
}

void SnapshotKeeper::AdvanceSuccessor(const CatalogHead& head) {
  if (std::optional<StatusOr<Loaded>> loaded = load_.TakeResult()) {
    if (!loaded->ok()) return FinishLoad(loaded->status(), head);
    successor_ = std::make_unique<Follower>(context_, catalog_, share_, **std::move(loaded), wake_);
  }
  if (successor_ == nullptr) return;
  const StatusOr<bool> has_succeeded = Succeed();
  if (has_succeeded.value_or(false) || IsDeadEnd(has_succeeded.status())) {
    FinishLoad(has_succeeded.status(), head);
  } else if (!has_succeeded.ok()) {
    problem_ = WithContext(has_succeeded.status(), "a loaded filter cannot catch up yet");
  }
}

// Returns false if either follower is still catching up.
StatusOr<bool> SnapshotKeeper::Succeed() {
  AB_ASSIGN_OR_RETURN(const bool is_at_head, successor_->CatchUp());
  if (!is_at_head) return false;
  // The two can trade a known set only at the same head. If the follower cannot get there, the set
  // that it has is lost with it.
  bool are_level = false;
  if (follower_ != nullptr && context_.options.max_cache_bytes > 0) {
    const bool is_level = !follower_->is_busy() && follower_->head() == successor_->head();
    const StatusOr<bool> followed = is_level ? true : follower_->CatchUp(successor_->head());
    if (!IsDeadEnd(followed.status()) && !followed.value_or(false)) return followed;
    are_level = followed.ok();
  }
  if (successor_->has_filter()) {
    if (are_level) successor_->TakeLargerKnownSet(*follower_);
    follower_ = std::move(successor_);
  } else if (are_level) {
    follower_->TakeLargerKnownSet(*successor_);
  }
  Publish();
  return true;
}

void SnapshotKeeper::FinishLoad(const Status& outcome, const CatalogHead& head) {
  successor_.reset();
  const TimePoint now = context_.clock.Now();
  if (load_fills_known_set_) {
    // A catalog at the edge of its share is scanned a twentieth of the time at most.
    constexpr int kRestPerScan = 20;
    known_set_due_at_ = now + (kRestPerScan * (now - load_began_));
  }
  if (!outcome.ok()) {
    NoteLoadFailure(outcome, head);
  } else if (load_kind_ != LoadKind::kKnownSetAlone) {
    const bool was_file = load_kind_ == LoadKind::kFile;
    ++(was_file ? counters_->warm_starts : counters_->scans);
    const FilterInfo& info = follower_->snapshot()->base->info();
    LogInfo("catalog ", catalog_, ": filter ready at version ", follower_->head().version, " from ",
            was_file ? "its snapshot file" : "a scan", " (", WithCommas(info.inserted_items),
            " digests, ", HumanBytes(info.layout.bytes()), ", ", FormatDuration(now - load_began_),
            ")");
    too_large_at_.reset();
    scan_due_at_.reset();
  }
  if (outcome.ok()) {
    if (follower_ != nullptr && !is_too_large()) problem_ = OkStatus();
    backoff_.Reset();
  }
  for (const auto& done : std::exchange(rebuilds_running_, {})) done(outcome);
}

void SnapshotKeeper::NoteLoadFailure(const Status& cause, const CatalogHead& head) {
  const TimePoint now = context_.clock.Now();
  if (load_kind_ == LoadKind::kFile) {
    if (!absl::IsNotFound(cause)) RecordFailure(WithContext(cause, "snapshot file refused"));
  } else if (load_kind_ == LoadKind::kKnownSetAlone) {
    RecordFailure(WithContext(cause, "the scan for the known set failed"));
    known_set_due_at_ = now + backoff_.Next();
  } else if (absl::IsResourceExhausted(cause) && !IsDeadEnd(cause)) {
    RecordFailure(
        WithContext(cause, follower_ == nullptr ? "serving unfiltered" : "keeping the old filter"));
    too_large_at_ = head.live_count;
    // The cause may be the machine's memory, which can come back.
    constexpr Duration kUntilMemoryMayBeFree = 5min;
    scan_due_at_ = now + kUntilMemoryMayBeFree;
  } else {
    RecordFailure(WithContext(cause, "scan failed"));
    scan_due_at_ = now + backoff_.Next();
  }
}

void SnapshotKeeper::RecordFailure(const Status& cause) {
  problem_ = cause;
  if (context_.stop.stop_requested()) return;
  ++counters_->load_failures;
  LogWarning("catalog ", catalog_, ": ", cause);
}

void SnapshotKeeper::Publish() {
  const auto snapshot = follower_ == nullptr ? nullptr : follower_->snapshot();
  if (snapshot == publisher_.current()) return;
  publisher_.Publish(snapshot);
  known_set_bytes_ =
      snapshot == nullptr || snapshot->known == nullptr ? 0 : follower_->known_set_bytes();
}

std::optional<SnapshotKeeper::LoadKind> SnapshotKeeper::DueLoad(const CatalogHead& head) {
  const bool file_is_next = !std::exchange(has_tried_file_, true);
  if (!rebuilds_waiting_.empty()) return LoadKind::kScan;
  if (file_is_next) return LoadKind::kFile;
  const ServingOptions& options = context_.options;
  if (too_large_at_ && head.live_count < *too_large_at_) {
    too_large_at_ = head.live_count;
    if (PlanFilter(SpecFor(options, head.live_count), options.max_filter_bytes).ok())
      return LoadKind::kScan;
  }
  const TimePoint now = context_.clock.Now();
  if (!scan_due_at_ && follower_ != nullptr && NeedsRescan(*follower_->snapshot())) {
    scan_due_at_ = now + Jitter(RescanWindow(head.live_count));
  }
  if (scan_due_at_ && *scan_due_at_ <= now) return LoadKind::kScan;
  if (follower_ != nullptr && !follower_->is_busy() && now >= known_set_due_at_ &&
      CouldCompleteKnownSet(head)) {
    return LoadKind::kKnownSetAlone;
  }
  return std::nullopt;
}

bool SnapshotKeeper::CouldCompleteKnownSet(const CatalogHead& head) const {
  if (context_.options.max_cache_bytes == 0) return false;
  if (follower_ != nullptr && follower_->snapshot()->knows_all()) return false;
  return share_->Claim(head.live_count) >= head.live_count;
}

void SnapshotKeeper::StartLoad(LoadKind kind, const CatalogHead& head) {
  load_kind_ = kind;
  // A complete set stays, so a rescan never needs the memory for two.
  load_fills_known_set_ = kind != LoadKind::kFile && CouldCompleteKnownSet(head);
  load_began_ = context_.clock.Now();
  rebuilds_running_ = std::exchange(rebuilds_waiting_, {});
  const ScanGoal goal{kind == LoadKind::kScan, load_fills_known_set_ ? share_ : nullptr};
  auto work = [&context = context_, catalog = catalog_, counters = counters_, kind,
               goal](const auto& finish) {
    StatusOr<Loaded> loaded = kind == LoadKind::kFile ? LoadSavedFilter(context, catalog)
                                                      : ScanCatalog(context, catalog, goal);
    const bool saves = kind == LoadKind::kScan && loaded.ok() && context.archive != nullptr;
    const LabelledFilter content =
        saves ? LabelledFilter{loaded->filter, loaded->revision} : LabelledFilter();
    finish(std::move(loaded));
    if (const Status saved = saves ? context.archive->Save(catalog, content) : OkStatus();
        !saved.ok()) {
      ++counters->save_failures;
      LogWarning("catalog ", catalog, ": the snapshot file was not saved: ", saved);
    }
  };
  // A scan of this many digests, or reading any file, takes a moment.
  constexpr uint64_t kSmallCatalog = 250'000;
  const bool is_small = kind == LoadKind::kFile || head.live_count <= kSmallCatalog;
  load_.Start(is_small ? context_.small_loads : context_.large_loads, std::move(work), wake_);
}

}  // namespace artifact_bloom
