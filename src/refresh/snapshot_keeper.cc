#include "src/refresh/snapshot_keeper.h"

#include <utility>

#include "src/util/log.h"

namespace artifact_bloom {
namespace {

// Whether a follower that failed in this way can never catch up. After any other error it may.
bool IsDeadEnd(const Status& failure) {
  return HasCause(failure, Cause::kLostHistory) || HasCause(failure, Cause::kTooManyChanges);
}

std::shared_ptr<const DigestFile> FileOf(const Snapshot* snapshot) {
  return snapshot == nullptr || snapshot->exact == nullptr ? nullptr : snapshot->exact->file();
}

void SaveFilterLater(const ServingContext& context, const std::string& catalog,
                     const LabelledFilter& content,
                     const std::shared_ptr<CatalogCounters>& counters) {
  context.file_chores.Post(catalog, [archive = context.archive, catalog, content, counters] {
    const Status saved = archive->SaveFilter(catalog, content);
    if (saved.ok()) return;
    ++counters->save_failures;
    LogWarning("catalog ", catalog, ": the snapshot file was not saved: ", saved);
  });
}

}  // namespace

SnapshotKeeper::SnapshotKeeper(const ServingContext& context, std::string catalog,
                               Publisher& publisher, RestoreWatch& restores,
                               std::shared_ptr<CatalogCounters> counters,
                               std::function<void()> wake)
    : context_(context),
      catalog_(std::move(catalog)),
      publisher_(publisher),
      restores_(restores),
      counters_(std::move(counters)),
      wake_(std::move(wake)),
      share_(std::make_shared<CacheBudget::Share>(context.cache_budget)),
      schedule_(context, share_) {}

bool SnapshotKeeper::Advance(const CatalogHead& head, TimePoint read_began) {
  bool is_current = follower_ != nullptr && Follow(head);
  if (is_loading()) {
    // What a load has made comes into use at the follower's head, or else at the catalog's.
    const bool had_follower = follower_ != nullptr;
    if (AdvanceLoad(head) && !had_follower) is_current = true;
  }
  // While a job is catching up, the follower cannot change, and its snapshot says too little to
  // plan a load by.
  const bool is_busy = follower_ != nullptr && follower_->is_busy();
  if (follower_ != nullptr && !is_busy) DropUnusableSet();
  const Snapshot* snapshot = follower_ == nullptr ? nullptr : follower_->snapshot().get();
  const bool is_rebuild = !rebuilds_waiting_.empty();
  if (!is_loading() && (is_rebuild || !is_busy)) {
    if (const auto plan = schedule_.Next(head, snapshot, is_rebuild)) StartLoad(*plan, head);
  }
  const bool is_building_image = is_loading() && plan_.share != nullptr;
  if (!is_building_image && (snapshot == nullptr || !snapshot->has_set_in_memory()))
    share_->Release();
  if (follower_ != nullptr) {
    follower_->PutOffCompaction(load_.is_running() && plan_.source == LoadSource::kExactSet);
    if (!is_busy) follower_->Compact();
  }
  Publish();
  CloseReplacedFiles();
  if (is_current) publisher_.Confirm(read_began);
  return is_current;
}

bool SnapshotKeeper::IsAtRest(const CatalogHead& head) const {
  return follower_ != nullptr && follower_->snapshot()->head == head.revision &&
         !follower_->is_busy() && !follower_->is_compacting() && !is_loading() &&
         !publisher_.has_retired();
}

TimePoint SnapshotKeeper::QuietUntil(const CatalogHead& head) const {
  if (!IsAtRest(head) || !replaced_files_.empty() || !rebuilds_waiting_.empty()) return kLongAgo;
  return schedule_.QuietUntil(*follower_->snapshot());
}

bool SnapshotKeeper::Include(const Revision& since, const Changes& changes) {
  if (follower_ == nullptr || follower_->is_busy()) return false;
  if (follower_->head().revision == since && since != changes.end.revision)
    follower_->Apply(changes);
  Publish();
  return follower_->snapshot()->head == changes.end.revision;
}

void SnapshotKeeper::FailRebuilds(const Status& cause) {
  for (const auto& done : std::exchange(rebuilds_waiting_, {})) done(cause);
  for (const auto& done : std::exchange(rebuilds_running_, {})) done(cause);
}

bool SnapshotKeeper::Follow(const CatalogHead& head) {
  if (!follower_->is_busy() && follower_->head().revision == head.revision) return true;
  const StatusOr<bool> followed = follower_->CatchUp();
  if (!IsDeadEnd(followed.status())) return followed.value_or(false);

  if (HasCause(followed.status(), Cause::kLostHistory)) {
    ++counters_->lost_histories;
    restores_.Suspect(follower_->head().revision);
  }
  LogWarning("catalog ", catalog_,
             ": answering unfiltered until a rescan ends: ", followed.status());
  problem_ = followed.status();
  follower_.reset();
  Publish();
  schedule_.NoteSnapshotLost(head);
  return false;
}

// Until a load replaces the set, lookups in the database settle the maybes.
void SnapshotKeeper::DropUnusableSet() {
  const Snapshot& snapshot = *follower_->snapshot();
  if (snapshot.has_set_in_file() && snapshot.exact->is_damaged()) {
    RecordFailure(
        DataLoss("the digest file is damaged, cut or overwritten, so a scan replaces it"));
    follower_->DropExactSet();
  } else if (snapshot.has_set_in_memory() && !share_->Claim(snapshot.live_count)) {
    // Otherwise the set stays until the schedule has moved it into a digest file.
    if (!context_.keeps_digest_files() || !file_problem_.ok()) follower_->DropExactSet();
  }
}

// Returns whether the load has ended, and what it made is in use.
bool SnapshotKeeper::AdvanceLoad(const CatalogHead& head) {
  if (std::optional<StatusOr<Loaded>> loaded = load_.TakeResult()) {
    if (!loaded->ok()) {
      FinishLoad(loaded->status(), head);
      return false;
    }
    AcceptLoaded(**std::move(loaded));
  }
  if (loaded_ == nullptr) return false;
  const StatusOr<bool> is_up_to_date = BringLoadedUpToDate(head);
  if (is_up_to_date.value_or(false)) {
    PutLoadedToUse();
    FinishLoad(OkStatus(), head);
    return true;
  }
  if (IsDeadEnd(is_up_to_date.status())) {
    FinishLoad(is_up_to_date.status(), head);
  } else if (!is_up_to_date.ok()) {
    problem_ = WithContext(is_up_to_date.status(), "a loaded filter cannot catch up yet");
  }
  return false;
}

void SnapshotKeeper::AcceptLoaded(Loaded loaded) {
  if (plan_.writes_digest_file) file_problem_ = loaded.file_problem;
  if (!loaded.file_problem.ok() && !context_.stop.stop_requested()) {
    ++(plan_.writes_digest_file ? counters_->save_failures : counters_->load_failures);
    LogWarning("catalog ", catalog_, ": ", loaded.file_problem);
  }
  load_made_file_ = loaded.contents.saved.has_value();
  loaded_ = std::make_unique<Contents>(std::move(loaded.contents));
}

// Brings what was loaded to the follower's head, or without a follower to the catalog's. That also
// confirms its revision. Returns false while a job is catching up.
StatusOr<bool> SnapshotKeeper::BringLoadedUpToDate(const CatalogHead& head) {
  if (catching_up_.is_running()) {
    std::optional<StatusOr<Contents>> caught_up = catching_up_.TakeResult();
    if (!caught_up) return false;
    AB_ASSIGN_OR_RETURN(*loaded_, *std::move(caught_up));
  }
  Totals target{head.revision, head.live_count, head.added_total};
  if (follower_ != nullptr) {
    if (follower_->is_busy()) return false;
    if (follower_->head().revision.version < loaded_->head.revision.version) {
      // If the follower has failed for good, the next poll finds that out and drops it.
      if (!follower_->CatchUp().value_or(false)) return false;
    }
    target = follower_->head();
  }
  const ServingOptions& options = context_.options;
  // A revision that is already confirmed needs no query, which spares each catalog one at start-up.
  StatusOr<Changes> changes = Changes{.end = target, .removed = std::vector<Digest>()};
  if (loaded_->head.revision != target.revision) {
    const auto until = follower_ == nullptr ? std::nullopt : std::optional(target.revision);
    changes = context_.change_log.ReadChanges(
        catalog_, loaded_->RangeTo(until, options.quick_changes, options), context_.stop);
  }
  if (loaded_->AreTooMany(changes)) {
    StartCatchingUp(catching_up_, context_, catalog_, *loaded_, wake_);
    return false;
  }
  AB_RETURN_IF_ERROR(changes.status());
  loaded_->Apply(*changes, options);
  return true;
}

// The two are at one revision, so the old snapshot can supply what the load has not made.
void SnapshotKeeper::PutLoadedToUse() {
  if (follower_ != nullptr) {
    const Snapshot& old = *follower_->snapshot();
    const bool stays_in_memory = old.has_set_in_memory() && share_->Claim(old.live_count);
    if (stays_in_memory || loaded_->exact == nullptr) loaded_->exact = old.exact;
    if (!loaded_->saved) loaded_->saved = old.saved;
  }
  follower_ = std::make_unique<Follower>(context_, catalog_, std::move(*loaded_), wake_);
  Publish();
}

void SnapshotKeeper::FinishLoad(const Status& outcome, const CatalogHead& head) {
  loaded_.reset();
  if (outcome.ok()) {
    schedule_.NoteSuccess(plan_, load_made_file_);
    NoteLoadSuccess();
  } else {
    schedule_.NoteFailure(plan_, outcome, head);
    NoteLoadFailure(outcome);
  }
  for (const auto& done : std::exchange(rebuilds_running_, {})) done(outcome);
}

void SnapshotKeeper::NoteLoadSuccess() {
  if (follower_ != nullptr && !is_too_large()) problem_ = OkStatus();
  damage_ = OkStatus();
  const std::string took = FormatDuration(context_.clock.Now() - schedule_.load_began());
  if (plan_.source == LoadSource::kExactSet) {
    if (!load_made_file_) return;
    ++counters_->merges;
    return LogMessage(LogLevel::kDebug,
                      Cat("catalog ", catalog_, ": merged into a new digest file in ", took));
  }
  const bool was_saved = plan_.source == LoadSource::kSavedFiles;
  ++(was_saved ? counters_->warm_starts : counters_->scans);
  const FilterInfo& info = follower_->snapshot()->base->info();
  LogInfo("catalog ", catalog_, ": filter ready at version ", follower_->head().revision.version,
          " from ", was_saved ? "its snapshot file" : "a scan", " (",
          WithCommas(follower_->snapshot()->live_count), " digests, ",
          HumanBytes(info.layout.bytes()), ", ", took, ")");
}

void SnapshotKeeper::NoteLoadFailure(const Status& cause) {
  if (plan_.source == LoadSource::kSavedFiles) {
    if (!absl::IsNotFound(cause)) RecordFailure(WithContext(cause, "snapshot file refused"));
  } else if (plan_.source == LoadSource::kDatabase && HasCause(cause, Cause::kMiscounted)) {
    RecordFailure(WithContext(cause, "refusing all reads"));
    damage_ = Unavailable("catalog ", catalog_, " is damaged: ", cause);
    follower_.reset();
    Publish();
  } else if (absl::IsResourceExhausted(cause) && !IsDeadEnd(cause)) {
    RecordFailure(
        WithContext(cause, follower_ == nullptr ? "serving unfiltered" : "keeping the old filter"));
  } else if (plan_.source == LoadSource::kExactSet) {
    RecordFailure(WithContext(cause, "the load from the exact set failed"));
    if (absl::IsDataLoss(cause) && follower_ != nullptr && !follower_->is_busy())
      follower_->DropExactSet();
  } else {
    RecordFailure(WithContext(cause, "scan failed"));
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
  const auto before = publisher_.current();
  if (snapshot == before) return;
  if (const auto file = FileOf(before.get()); file != nullptr && file != FileOf(snapshot.get()))
    replaced_files_.insert(file);
  publisher_.Publish(snapshot);
}

// Closing a replaced file frees its gigabytes on the disk, and no read should wait for that.
void SnapshotKeeper::CloseReplacedFiles() {
  for (auto next = replaced_files_.begin(); next != replaced_files_.end();) {
    const auto file = next++;
    if (file->use_count() > 1) continue;
    context_.file_chores.Post(catalog_,
                              [last_owner = std::move(replaced_files_.extract(file).value())] {});
  }
}

void SnapshotKeeper::StartLoad(const LoadPlan& plan, const CatalogHead& head) {
  plan_ = plan;
  load_made_file_ = false;
  rebuilds_running_ = std::exchange(rebuilds_waiting_, {});
  // Loading this many digests, or opening saved files of any size, takes a moment.
  constexpr uint64_t kSmallCatalog = 250'000;
  const bool is_small = plan.source == LoadSource::kSavedFiles || head.live_count <= kSmallCatalog;
  auto work = [&context = context_, head, counters = counters_, plan,
               in_use = plan.source == LoadSource::kExactSet ? follower_->snapshot() : nullptr] {
    StatusOr<Loaded> loaded = RunLoad(context, head, plan, in_use.get());
    if (loaded.ok() && loaded->saves_filter && context.archive != nullptr) {
      const Contents& contents = loaded->contents;
      SaveFilterLater(context, head.name, {contents.base, contents.head.revision}, counters);
    }
    return loaded;
  };
  load_.Start(is_small ? context_.threads.short_reads : context_.threads.scans, std::move(work),
              wake_);
}

}  // namespace artifact_bloom
