#include "src/feed/sync_keeper.h"

#include <future>

#include "src/feed/sync.h"
#include "src/util/log.h"
#include "src/util/random.h"

namespace artifact_bloom {
namespace {

// How long a server that dies keeps the others from syncing.
constexpr Duration kLeaseTime = 10s;
constexpr Duration kRefreshInterval = 1s;

}  // namespace

void SyncKeeper::Tend(const std::stop_token& stop) {
  const TimePoint now = context_.clock.Now();
  if (const std::optional<Status> ended = job_.TakeResult()) {
    ExpectChange();
    if (ended->ok()) backoff_.Reset();
    // The first sync is what the catalog's readers wait for.
    constexpr Duration kLongestFirstPause = 10s;
    const Duration pause = ended->ok() ? 0s : backoff_.Next();
    retry_at_ = now + (state().sync_count == 0 ? std::min(pause, kLongestFirstPause) : pause);
  }
  if (is_state_old_.exchange(false) || now >= refreshed_at_ + kRefreshInterval) {
    const Status refreshed = Refresh(stop);
    refreshed_at_ = context_.clock.Now();
    const std::lock_guard lock(mutex_);
    trouble_ = refreshed;
  }
  if (!job_.is_running() && IsDue()) StartSync();
}

FeedState SyncKeeper::state() const {
  const std::lock_guard lock(mutex_);
  FeedState state = state_;
  if (!trouble_.ok()) state.problem = Cat(trouble_);
  return state;
}

Status SyncKeeper::Refresh(const std::stop_token& stop) {
  if (holds_lease_) {
    AB_ASSIGN_OR_RETURN(const bool is_held,
                        context_.ledger.Lease(lease_, std::nullopt, kLeaseTime, stop));
    if (!is_held) Cancel();
  }
  StatusOr<FeedState> state = context_.ledger.Read(catalog_, {.stop = stop});
  if (absl::IsNotFound(state.status())) {
    AB_RETURN_IF_ERROR(context_.ledger.Register(catalog_, stop));
    state = context_.ledger.Read(catalog_, {.stop = stop});
  }
  const std::lock_guard lock(mutex_);
  AB_ASSIGN_OR_RETURN(state_, std::move(state));
  return OkStatus();
}

bool SyncKeeper::IsDue() const {
  const TimePoint now = context_.clock.Now();
  const std::lock_guard lock(mutex_);
  if (!trouble_.ok() || state_.is_syncing) return false;
  if (state_.last_sync.listed == 0 && event_at_.load() > tried_at_) return true;
  const TimePoint last_began = refreshed_at_ - state_.sync_age;
  return now >= retry_at_ && (state_.sync_count == 0 || last_began < started_at_ ||
                              now >= last_began + context_.options.sync_interval);
}

void SyncKeeper::StartSync() {
  tried_at_ = context_.clock.Now();
  job_stop_ = {};
  lease_ = {catalog_, SecretRandom() >> 1};
  job_.Start(
      jobs_,
      [this, lease = lease_, seen = state().sync_count, stop = job_stop_.get_token()](
          const auto& finish) { finish(LeaseAndSync(lease, seen, stop)); },
      [] {});
}

Status SyncKeeper::LeaseAndSync(const FeedLease& lease, uint64_t seen_syncs,
                                const std::stop_token& stop) {
  const TimePoint began = context_.clock.Now();
  const StatusOr<bool> is_held = context_.ledger.Lease(lease, seen_syncs, kLeaseTime, stop);
  if (is_held.ok() && !*is_held) return OkStatus();  // Another server was first.
  holds_lease_ = is_held.ok();
  ExpectChange();
  StatusOr<SyncResult> result =
      is_held.ok() ? SyncOnce(context_, catalog_, source_, stop) : is_held.status();
  if (!result.ok() && stop.stop_requested()) result = Cancelled("the sync was stopped");

  if (result.ok()) {
    AwaitVisible();
    if (seen_syncs == 0 || result->added + result->removed > 0) {
      LogInfo("catalog ", catalog_, ": synced with ", source_.name(), " (",
              WithCommas(result->listed), " listed, ", WithCommas(result->added), " added, ",
              WithCommas(result->removed), " removed, ",
              FormatDuration(context_.clock.Now() - began), ")");
    }
  } else if (!absl::IsCancelled(result.status()) && Cat(result.status()) != state().problem) {
    LogWarning("catalog ", catalog_, ": the sync failed: ", result.status());
  }
  holds_lease_ = false;
  const Status released = context_.ledger.Release(lease, result);
  return result.ok() ? released : result.status();
}

// So that whoever sees the sync in the status can also read it here.
void SyncKeeper::AwaitVisible() const {
  const auto catalog = context_.registry.Find(catalog_);
  if (catalog == nullptr) return;
  const auto visible = std::make_shared<std::promise<void>>();
  const std::future<void> future = visible->get_future();
  catalog->AwaitVisible([visible] { visible->set_value(); });
  future.wait_for(kLeaseTime);
}

}  // namespace artifact_bloom
