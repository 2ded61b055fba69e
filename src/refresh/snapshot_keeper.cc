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
  return snapshot == nullptr || snapshot->disk == nullptr ? nullptr : snapshot->disk->file();
}

// After a merge that could not write its digest file, the old pair of files is worth more than a
// filter of a later version.
bool ShouldSaveFilter(const ServingContext& context, const LoadPlan& plan, const Loaded& loaded) {
  return context.archive != nullptr && loaded.is_filter_new &&
         (plan.source != LoadSource::kDiskSet || loaded.digest_file != nullptr);
}

void SaveFilterLater(const ServingContext& context, const std::string& catalog,
                     const LabelledFilter& content,
                     const std::shared_ptr<CatalogCounters>& counters) {
  context.file_chores.Post([archive = context.archive, catalog, content, counters] {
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
    const Follower* before = follower_.get();
    AdvanceSuccessor(head);
    // If the successor has taken over, it has just caught up with the head.
    is_current = is_current || follower_.get() != before;
  }
  DropDamagedFile();
  // While a job is catching up, the follower's snapshot says too little to plan a load by.
  const bool is_rebuild = !rebuilds_waiting_.empty();
  if (!is_loading() && (is_rebuild || follower_ == nullptr || !follower_->is_busy())) {
    const auto snapshot = follower_ == nullptr ? nullptr : follower_->snapshot();
    if (auto plan = schedule_.Next(head, snapshot, is_rebuild)) StartLoad(*std::move(plan), head);
  }
  Admit({});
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
  if (follower_->head() == since && since != changes.end.revision) follower_->Apply(changes);
  Publish();
  return follower_->snapshot()->head == changes.end.revision;
}

void SnapshotKeeper::Admit(std::span<const FoundDigests> found_batches) {
  if (follower_ != nullptr)
    follower_->Maintain(found_batches, is_loading() && plan_.share != nullptr);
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

  if (HasCause(followed.status(), Cause::kLostHistory)) {
    ++counters_->lost_histories;
    restores_.Suspect(follower_->head());
  }
  LogWarning("catalog ", catalog_,
             ": answering unfiltered until a rescan ends: ", followed.status());
  problem_ = followed.status();
  follower_.reset();
  Publish();
  schedule_.NoteSnapshotLost(head);
  return false;
}

// Reads that meet the damage have asked the database instead. The schedule replaces the file.
void SnapshotKeeper::DropDamagedFile() {
  if (follower_ == nullptr || follower_->is_busy()) return;
  const std::shared_ptr<const DiskSet> disk = follower_->snapshot()->disk;
  if (disk == nullptr || !disk->file()->is_damaged()) return;
  RecordFailure(DataLoss("the digest file is damaged, cut or overwritten, so a scan replaces it"));
  follower_->DropDiskSet();
}

void SnapshotKeeper::AdvanceSuccessor(const CatalogHead& head) {
  if (std::optional<StatusOr<Loaded>> loaded = load_.TakeResult()) {
    if (!loaded->ok()) return FinishLoad(loaded->status(), head);
    const Status file_problem = (*loaded)->file_problem;
    if (plan_.writes_digest_file) file_problem_ = file_problem;
    if (!file_problem.ok() && !context_.stop.stop_requested()) {
      ++(plan_.writes_digest_file ? counters_->save_failures : counters_->load_failures);
      LogWarning("catalog ", catalog_, ": ", file_problem);
    }
    load_made_file_ = (*loaded)->digest_file != nullptr;
    successor_ = std::make_unique<Follower>(context_, catalog_, head.identity, share_,
                                            **std::move(loaded), wake_);
  }
  if (successor_ == nullptr) return;
  const StatusOr<bool> has_succeeded = Succeed(head);
  if (has_succeeded.value_or(false) || IsDeadEnd(has_succeeded.status())) {
    FinishLoad(has_succeeded.status(), head);
  } else if (!has_succeeded.ok()) {
    problem_ = WithContext(has_succeeded.status(), "a loaded filter cannot catch up yet");
  }
}

// Brings the successor to the head, and puts it or its sets to use. Returns false if either
// follower is still catching up.
StatusOr<bool> SnapshotKeeper::Succeed(const CatalogHead& head) {
  if (follower_ == nullptr && !successor_->is_busy() && successor_->head() == head.revision) {
    // The poll has confirmed the loaded revision, which spares each catalog a query at start-up.
    successor_->Apply({.end = {head.revision, head.live_count, head.added_total},
                       .removed = std::vector<Digest>()});
  } else {
    AB_ASSIGN_OR_RETURN(const bool is_at_head, successor_->CatchUp());
    if (!is_at_head) return false;
  }
  // The two can trade their sets only at the same head. If the follower cannot get there, the sets
  // that it has are lost with it.
  bool are_level = false;
  if (follower_ != nullptr && context_.options.max_cache_bytes > 0) {
    const bool is_level = !follower_->is_busy() && follower_->head() == successor_->head();
    const StatusOr<bool> followed = is_level ? true : follower_->CatchUp(successor_->head());
    if (!IsDeadEnd(followed.status()) && !followed.value_or(false)) return followed;
    are_level = followed.ok();
  }
  if (successor_->has_filter()) {
    if (are_level) successor_->TakeSetsFrom(*follower_);
    follower_ = std::move(successor_);
  } else if (are_level) {
    follower_->TakeSetsFrom(*successor_);
  }
  Publish();
  return true;
}

void SnapshotKeeper::FinishLoad(const Status& outcome, const CatalogHead& head) {
  successor_.reset();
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
  if (!plan_.builds_filter) return;
  damage_ = OkStatus();
  const std::string took = FormatDuration(context_.clock.Now() - schedule_.load_began());
  if (plan_.source == LoadSource::kDiskSet) {
    if (!load_made_file_) return;
    ++counters_->merges;
    return LogMessage(LogLevel::kDebug,
                      Cat("catalog ", catalog_, ": merged into a new digest file in ", took));
  }
  const bool was_saved = plan_.source == LoadSource::kSavedFiles;
  ++(was_saved ? counters_->warm_starts : counters_->scans);
  const FilterInfo& info = follower_->snapshot()->base->info();
  LogInfo("catalog ", catalog_, ": filter ready at version ", follower_->head().version, " from ",
          was_saved ? "its snapshot file" : "a scan", " (",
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
  } else if (plan_.builds_filter && absl::IsResourceExhausted(cause) && !IsDeadEnd(cause)) {
    RecordFailure(
        WithContext(cause, follower_ == nullptr ? "serving unfiltered" : "keeping the old filter"));
  } else if (plan_.source == LoadSource::kDiskSet) {
    RecordFailure(WithContext(cause, "the load from the digest file failed"));
    if (absl::IsDataLoss(cause) && follower_ != nullptr && !follower_->is_busy())
      follower_->DropDiskSet();
  } else {
    RecordFailure(WithContext(
        cause, plan_.builds_filter ? "scan failed" : "the scan for the known set failed"));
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
  known_set_bytes_ =
      snapshot == nullptr || snapshot->known == nullptr ? 0 : follower_->known_set_bytes();
}

// Closing a replaced file frees its gigabytes on the disk, and no read should wait for that.
void SnapshotKeeper::CloseReplacedFiles() {
  for (auto next = replaced_files_.begin(); next != replaced_files_.end();) {
    const auto file = next++;
    if (file->use_count() > 1) continue;
    context_.file_chores.Post([last_owner = std::move(replaced_files_.extract(file).value())] {});
  }
}

void SnapshotKeeper::StartLoad(LoadPlan plan, const CatalogHead& head) {
  plan_ = plan;
  plan_.snapshot = nullptr;
  load_made_file_ = false;
  rebuilds_running_ = std::exchange(rebuilds_waiting_, {});
  // Loading this many digests, or opening saved files of any size, takes a moment.
  constexpr uint64_t kSmallCatalog = 250'000;
  const bool is_small = plan.source == LoadSource::kSavedFiles || head.live_count <= kSmallCatalog;
  auto work = [&context = context_, head, counters = counters_,
               plan = std::move(plan)](const auto& finish) {
    StatusOr<Loaded> loaded = RunLoad(context, head, plan);
    if (loaded.ok() && ShouldSaveFilter(context, plan, *loaded))
      SaveFilterLater(context, head.name, {loaded->filter, loaded->revision}, counters);
    finish(std::move(loaded));
  };
  load_.Start(is_small ? context_.small_loads : context_.large_loads, std::move(work), wake_);
}

}  // namespace artifact_bloom
