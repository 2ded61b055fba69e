#include "src/feed/sync_keeper.h"

#include <future>

#include "src/feed/sync.h"
#include "src/util/log.h"
#include "src/util/random.h"

namespace artifact_bloom {
namespace {

// How long a server that dies keeps the others from syncing.
constexpr Duration kLockTime = 10s;
constexpr Duration kRefreshInterval = 1s;

}  // namespace

void SyncKeeper::Maintain(const std::stop_token& stop) {
  const TimePoint now = context_.clock.Now();
  if (const std::optional<Status> ended = job_.TakeResult()) {
    ExpectChange();
    if (ended->ok()) backoff_.Reset();
    // The first sync is what the catalog's readers wait for.
    constexpr Duration kLongestFirstPause = 10s;
    // However many syncs are requested, the store is listed for a fifth of the time at most,
    // unless the interval asks for more.
    constexpr int kRestPerSync = 4;
    const Duration took = now - tried_at_;
    const Duration rest = std::min(kRestPerSync * took, context_.options.sync_interval - took);
    const Duration pause = ended->ok() ? rest : backoff_.Next();
    retry_at_ = now + (state().sync_count == 0 ? std::min(pause, kLongestFirstPause) : pause);
  }
  if (is_state_old_.exchange(false) || now >= refreshed_at_ + kRefreshInterval) {
    const Status refreshed = Refresh(stop);
    refreshed_at_ = context_.clock.Now();
    const MutexLock lock(mutex_);
    trouble_ = refreshed;
  }
  if (job_.is_running()) return;
  if (const std::shared_ptr<SyncJob> job = NextJob()) StartSync(job);
}

void SyncKeeper::Submit(std::shared_ptr<SyncJob> job) {
  constexpr size_t kMostWaiting = 16;
  const MutexLock lock(mutex_);
  std::erase_if(submitted_, [](const auto& waiting) { return waiting->stop().stop_requested(); });
  if (is_closed_) return job->Finish(Unavailable("the feed was changed or removed; try again"));
  if (submitted_.size() >= kMostWaiting)
    return job->Finish(ResourceExhausted("too many syncs of catalog ", catalog_, " are waiting"));
  submitted_.push_back(std::move(job));
}

void SyncKeeper::Close() {
  if (running_ != nullptr) running_->Cancel();
  MutexLock lock(mutex_);
  is_closed_ = true;
  const auto waiting = std::exchange(submitted_, {});
  lock.Unlock();
  for (const auto& job : waiting) Submit(job);
}

std::shared_ptr<SyncJob> SyncKeeper::NextJob() {
  {
    const MutexLock lock(mutex_);
    if (!trouble_.ok()) {
      for (const auto& job : std::exchange(submitted_, {})) job->Finish(trouble_);
    }
    if (!submitted_.empty() && !state_.is_syncing) {
      std::shared_ptr<SyncJob> job = std::move(submitted_.front());
      submitted_.pop_front();
      return job;
    }
  }
  return IsDue() ? std::make_shared<SyncJob>(SyncJob::Request()) : nullptr;
}

FeedState SyncKeeper::state() const {
  const MutexLock lock(mutex_);
  FeedState state = state_;
  if (!trouble_.ok()) state.problem = Cat(trouble_);
  return state;
}

Status SyncKeeper::Refresh(const std::stop_token& stop) {
  if (holds_sync_lock_) {
    AB_ASSIGN_OR_RETURN(const bool is_held,
                        context_.records.TakeSyncLock(sync_lock_, std::nullopt, kLockTime, stop));
    if (!is_held) running_->Cancel();
  }
  StatusOr<FeedState> state = context_.records.Read(catalog_, {.stop = stop});
  if (absl::IsNotFound(state.status())) {
    AB_RETURN_IF_ERROR(context_.records.Register(catalog_, stop));
    state = context_.records.Read(catalog_, {.stop = stop});
  }
  AB_RETURN_IF_ERROR(state.status());
  constexpr Duration kHeartbeatInterval = 3s;
  if (const TimePoint now = context_.clock.Now(); now >= heartbeat_at_ + kHeartbeatInterval) {
    AB_RETURN_IF_ERROR(context_.records.NoteHeartbeat(catalog_, stop));
    heartbeat_at_ = now;
  }
  NoticeRestore(*state);
  const MutexLock lock(mutex_);
  state_ = *std::move(state);
  return OkStatus();
}

// A restore undoes what syncs and events have recorded since its backup was made.
void SyncKeeper::NoticeRestore(const FeedState& fresh) {
  const auto catalog = context_.registry.Find(catalog_);
  const uint64_t lost = catalog == nullptr ? 0 : catalog->counters().lost_histories.load();
  if (std::exchange(lost_histories_, lost) < lost || fresh.sync_count < state().sync_count) {
    RequestSync();
    retry_at_ = kLongAgo;
  }
}

bool SyncKeeper::IsRequested() const {
  return refreshed_at_ - state().sync_age < requested_at_.load();
}

bool SyncKeeper::IsDue() const {
  const TimePoint now = context_.clock.Now();
  const bool is_requested = IsRequested();
  const MutexLock lock(mutex_);
  if (!trouble_.ok() || state_.is_syncing) return false;
  if (state_.last_sync.listed == 0 && event_at_.load() > tried_at_) return true;
  const TimePoint last_began = refreshed_at_ - state_.sync_age;
  return now >= retry_at_ && (state_.sync_count == 0 || is_requested || !state_.problem.empty() ||
                              now >= last_began + context_.options.sync_interval);
}

void SyncKeeper::StartSync(const std::shared_ptr<SyncJob>& job) {
  tried_at_ = context_.clock.Now();
  running_ = job;
  sync_lock_ = {catalog_, SecretRandom() >> 1};
  // A requested sync is meant to put the catalog right, so it does not wait for events.
  constexpr Duration kLongestGrace = 30s;
  const bool expects_events =
      state().event_at_unix_s > 0 && !IsRequested() && job->request().caller.empty();
  const Duration grace =
      expects_events ? std::min(context_.options.sync_interval / 4, kLongestGrace) : 0s;
  job_.Start(
      jobs_,
      [this, grace, job, sync_lock = sync_lock_, seen = state().sync_count] {
        return LockAndSync(sync_lock, seen, grace, job);
      },
      [] {});
}

Status SyncKeeper::LockAndSync(const SyncLock& sync_lock, uint64_t seen_syncs, Duration event_grace,
                               const std::shared_ptr<SyncJob>& job) {
  const TimePoint began = context_.clock.Now();
  const StatusOr<bool> is_held =
      context_.records.TakeSyncLock(sync_lock, seen_syncs, kLockTime, job->stop());
  if (is_held.ok() && !*is_held) {
    // Another server was first. Its listing may be older than a caller's request.
    if (!job->request().caller.empty()) Submit(job);
    return OkStatus();
  }
  holds_sync_lock_ = is_held.ok();
  ExpectChange();
  StatusOr<SyncJob::Outcome> outcome =
      is_held.ok() ? SyncOnce(context_, catalog_, source_, event_grace, *job) : is_held.status();
  if (!outcome.ok() && job->stop().stop_requested()) outcome = Cancelled("the sync was stopped");

  StatusOr<SyncResult> recorded = Cancelled("a dry run is not recorded");
  if (!job->request().dry_run) {
    if (outcome.ok()) AwaitVisible();
    LogOutcome(outcome, seen_syncs == 0, context_.clock.Now() - began);
    recorded = outcome.ok() ? StatusOr<SyncResult>(outcome->result) : outcome.status();
  }
  holds_sync_lock_ = false;
  const Status released = context_.records.Release(sync_lock, recorded);
  if (HasCause(recorded.status(), Cause::kBlobsMissing)) AwaitVisible();
  // A caller that looks at the status next must not find the problem that it has just solved.
  if (auto fresh = context_.records.Read(catalog_, {.stop = job->stop()}); fresh.ok()) {
    const MutexLock lock(mutex_);
    state_.problem = std::move(fresh->problem);
  }
  job->Finish(outcome);
  return outcome.ok() ? released : outcome.status();
}

void SyncKeeper::LogOutcome(const StatusOr<SyncJob::Outcome>& outcome, bool is_first,
                            Duration took) const {
  const FeedState before = state();
  if (!outcome.ok()) {
    if (!absl::IsCancelled(outcome.status()) && Cat(outcome.status()) != before.problem)
      LogWarning("catalog ", catalog_, ": the sync failed: ", outcome.status());
    return;
  }
  const SyncResult& result = outcome->result;
  if (is_first || result.added + result.removed > 0) {
    LogInfo("catalog ", catalog_, ": synced with ", source_.name(), " (", WithCommas(result.listed),
            " listed, ", WithCommas(result.added), " added, ", WithCommas(result.removed),
            " removed, ", FormatDuration(took), ")");
  }
  if (result.unmatched > 0 && before.last_sync.unmatched == 0)
    LogWarning("catalog ", catalog_, ": ", result.unmatched_advice);
}

// Waits until this server's reads include the sync, so that whoever sees it in the status finds its
// digests too.
void SyncKeeper::AwaitVisible() const {
  const auto catalog = context_.registry.Find(catalog_);
  if (catalog == nullptr) return;
  const auto visible = std::make_shared<std::promise<void>>();
  const std::future<void> future = visible->get_future();
  catalog->AwaitVisible([visible] { visible->set_value(); });
  future.wait_for(kLockTime);
}

}  // namespace artifact_bloom
