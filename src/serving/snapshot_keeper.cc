#include "src/serving/snapshot_keeper.h"

#include <utility>

#include "src/serving/rescan_policy.h"
#include "src/serving/scanner.h"
#include "src/util/log.h"

namespace artifact_bloom {

SnapshotKeeper::SnapshotKeeper(const CoordinatorContext& context, std::string catalog,
                               Publisher& publisher, std::shared_ptr<CatalogCounters> counters,
                               std::function<void()> wake)
    : context_(context),
      catalog_(std::move(catalog)),
      publisher_(publisher),
      counters_(std::move(counters)),
      wake_(std::move(wake)),
      file_is_next_(context.store != nullptr) {}

bool SnapshotKeeper::Advance(const CatalogHead& head, TimePoint read_began) {
  if (const auto loaded = load_.TakeResult()) FinishLoad(*loaded, head);
  const bool is_current = follower_ != nullptr && Follow(head);
  if (is_current) publisher_.Confirm(read_began);
  if (!load_.is_running() && IsLoadDue(head)) StartLoad();
  return is_current;
}

void SnapshotKeeper::Rebuild(StatusCallback done) { rebuilds_waiting_.push_back(std::move(done)); }

void SnapshotKeeper::FailRebuilds(const Status& cause) {
  for (const auto& done : std::exchange(rebuilds_waiting_, {})) done(cause);
  for (const auto& done : std::exchange(rebuilds_running_, {})) done(cause);
}

bool SnapshotKeeper::IsFarBehind(const CatalogHead& head) const {
  constexpr uint64_t kQuickToFollow = 20'000;
  return follower_ != nullptr && head.added_total > follower_->added_total() + kQuickToFollow;
}

bool SnapshotKeeper::Follow(const CatalogHead& head) {
  if (follower_->snapshot()->head == head.revision) return true;
  const Status followed = follower_->CatchUp();
  if (followed.ok()) {
    publisher_.Publish(follower_->snapshot());
    return true;
  }
  if (absl::IsAborted(followed)) {
    ++counters_->lost_histories;
  } else if (!absl::IsResourceExhausted(followed)) {
    return false;
  }
  LogWarning("catalog ", catalog_, ": answering unfiltered until a rescan ends: ", followed);
  problem_ = followed;
  Drop();
  load_due_at_ = context_.clock.Now() + Jitter(RescanWindow(head.live_count) / 10);
  return false;
}

void SnapshotKeeper::FinishLoad(const StatusOr<LabelledFilter>& loaded, const CatalogHead& head) {
  const bool was_file = std::exchange(file_is_next_, false);
  const Status outcome = loaded.ok() ? Adopt(*loaded) : loaded.status();
  const TimePoint now = context_.clock.Now();
  if (outcome.ok()) {
    ++(was_file ? counters_->warm_starts : counters_->scans);
    const FilterInfo& info = loaded->filter->info();
    LogInfo("catalog ", catalog_, ": filter ready at version ", follower_->snapshot()->head.version,
            " from ", was_file ? "its snapshot file" : "a scan", " (",
            WithCommas(info.inserted_items), " digests, ", HumanBytes(info.layout.bytes()), ", ",
            FormatDuration(now - load_began_), ")");
  } else if (was_file) {
    if (!absl::IsNotFound(outcome)) RecordFailure(WithContext(outcome, "snapshot file refused"));
    load_due_at_ = kLongAgo;
  } else if (!loaded.ok() && absl::IsResourceExhausted(outcome)) {
    RecordFailure(WithContext(outcome, "serving unfiltered"));
    too_large_at_ = head.live_count;
    Drop();
    load_due_at_ = now + 5min;  // The cause may be the machine's memory, which can come back.
  } else {
    RecordFailure(WithContext(outcome, "scan failed"));
    load_due_at_ = now + backoff_.Next();
  }
  for (const auto& done : std::exchange(rebuilds_running_, {})) done(outcome);
}

Status SnapshotKeeper::Adopt(const LabelledFilter& loaded) {
  auto follower = std::make_unique<Follower>(context_, catalog_, loaded);
  const TimePoint read_began = context_.clock.Now();
  AB_RETURN_IF_ERROR(follower->CatchUp());
  follower_ = std::move(follower);
  publisher_.Publish(follower_->snapshot());
  publisher_.Confirm(read_began);
  problem_ = OkStatus();
  too_large_at_.reset();
  load_due_at_.reset();
  backoff_.Reset();
  return OkStatus();
}

void SnapshotKeeper::RecordFailure(const Status& cause) {
  problem_ = cause;
  if (context_.stop.stop_requested()) return;
  ++counters_->load_failures;
  LogWarning("catalog ", catalog_, ": ", cause);
}

void SnapshotKeeper::Drop() {
  follower_.reset();
  publisher_.Publish(nullptr);
}

bool SnapshotKeeper::IsLoadDue(const CatalogHead& head) {
  if (!rebuilds_waiting_.empty()) return true;
  if (too_large_at_ && head.live_count < *too_large_at_) {
    too_large_at_ = head.live_count;
    const CoordinatorOptions& options = context_.options;
    if (PlanFilter(SpecFor(options, head.live_count), options.max_filter_bytes).ok()) return true;
  }
  const TimePoint now = context_.clock.Now();
  if (!load_due_at_ && follower_ != nullptr &&
      NeedsRescan(*follower_->snapshot(), follower_->live_count())) {
    load_due_at_ = now + Jitter(RescanWindow(head.live_count));
  }
  return load_due_at_ && *load_due_at_ <= now;
}

void SnapshotKeeper::StartLoad() {
  rebuilds_running_ = std::exchange(rebuilds_waiting_, {});
  if (!rebuilds_running_.empty()) file_is_next_ = false;
  load_began_ = context_.clock.Now();
  auto work = [&context = context_, catalog = catalog_, counters = counters_,
               from_file = file_is_next_](const auto& finish) {
    const auto loaded =
        from_file ? LoadSavedFilter(context, catalog) : ScanCatalog(context, catalog);
    finish(loaded);
    if (from_file || !loaded.ok() || context.store == nullptr) return;
    if (const Status saved = context.store->Save(catalog, *loaded); !saved.ok()) {
      ++counters->save_failures;
      LogWarning("catalog ", catalog, ": the snapshot file was not saved: ", saved);
    }
  };
  load_.Start(context_.scans, std::move(work), wake_);
}

}  // namespace artifact_bloom
