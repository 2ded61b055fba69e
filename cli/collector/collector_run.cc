#include "cli/collector/collector_run.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <iostream>

namespace artifact_bloom {
namespace {

std::atomic<bool>& WasInterrupted() {
  static constinit std::atomic<bool> was_interrupted = false;
  return was_interrupted;
}

// A collector that dies while it deletes leaves its batch claimed. So the first signal only asks it
// to end, and the second kills it.
void EndGentlyOnSignals() {
  struct sigaction gentle{};
  gentle.sa_handler = [](int /*signal*/) { WasInterrupted() = true; };
  gentle.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &gentle, nullptr);
}

}  // namespace

CollectorRun::~CollectorRun() {
  if (!renewer_.joinable()) return;
  renewer_ = {};
  v1::EndCollectionRequest end;
  MutexLock lock(mutex_);
  end.set_deletes_have_ended(!deletes_due_at_);
  lock.Unlock();
  // If this fails, the next run takes this one for dead.
  Send(&Stub::EndCollection, end,
       {.give_up_after = std::max<Duration>(ttl_ / 4, 5s), .is_quick = true})
      .status()
      .IgnoreError();
}

Status CollectorRun::Begin(v1::BeginCollectionRequest request, Progress& progress) {
  request.set_ttl_seconds(ToSeconds(ttl_));
  request.set_holder(ThisProcess());
  for (TimePoint watched_since;; SleepFor(250ms, {})) {
    if (request.has_other_renewals())
      request.set_watched_seconds(ToSeconds(Clock::Real().Now() - watched_since));
    AB_ASSIGN_OR_RETURN(state_, Send(&Stub::BeginCollection, request));
    if (state_.task() != v1::TASK_WATCH) break;
    if (!request.has_other_renewals() || request.other_renewals() != state_.other_renewals())
      watched_since = Clock::Real().Now();
    request.set_other_renewals(state_.other_renewals());
    progress.SetLabel("seconds until the last collector counts as dead");
    progress.SetCount(static_cast<uint64_t>(state_.wait_seconds()));
  }
  EndGentlyOnSignals();
  renewer_ = std::jthread(std::bind_front(&CollectorRun::KeepAlive, this));
  return OkStatus();
}

StatusOr<uint64_t> CollectorRun::SendListing(v1::SendListingRequest& part) {
  AB_RETURN_IF_ERROR(stop_cause());
  part.set_step(state_.step());
  AB_ASSIGN_OR_RETURN(const v1::CollectionState reply, Send(&Stub::SendListing, part));
  return reply.known_count();
}

Status CollectorRun::Continue(v1::ContinueCollectionRequest result) {
  result.set_step(state_.step());
  result.set_seen_version(state_.catalog_version());
  result.set_seen_commit_id(state_.commit_id());
  result.set_stop(!stop_cause().ok());
  AB_ASSIGN_OR_RETURN(state_, Send(&Stub::ContinueCollection, result));
  return result.stop() ? stop_cause() : OkStatus();
}

void CollectorRun::BeginDeletes(Duration time_limit) {
  const MutexLock lock(mutex_);
  deletes_due_at_ = Clock::Real().Now() + time_limit;
}

void CollectorRun::EndDeletes() {
  const MutexLock lock(mutex_);
  deletes_due_at_.reset();
}

Status CollectorRun::RunDeleteCommand(const std::string& command, const File& input) {
  AB_RETURN_IF_ERROR(WithContext(CheckMayDelete(), "it was not started"));
  MutexLock lock(mutex_);
  if (is_over_) return stop_cause_;
  AB_ASSIGN_OR_RETURN(ShellCommand deletes,
                      ShellCommand::Start(command, {.input = input.descriptor(),
                                                    .output = STDERR_FILENO,
                                                    .deadline = renewed_at_ + ttl_}));
  deleting_ = &deletes;
  lock.Unlock();
  Status outcome = deletes.Wait();
  lock.Lock();
  deleting_ = nullptr;
  return outcome;
}

Status CollectorRun::stop_cause() const {
  const MutexLock lock(mutex_);
  return stop_cause_;
}

Status CollectorRun::CheckMayDelete() {
  while (true) {
    MutexLock lock(mutex_);
    if (is_over_) return Aborted(stop_cause_);
    // A delete that begins just before the deadline would only be cut off.
    if (Clock::Real().Now() - renewed_at_ < ttl_ / 2 &&
        std::chrono::system_clock::now() - renewed_at_by_wall_ < ttl_ / 2) {
      return OkStatus();
    }
    lock.Unlock();
    if (const Status renewed = Renew(); !renewed.ok()) Stop(renewed, /*is_over=*/true);
  }
}

Status CollectorRun::Renew(const Client::Retrying& how) {
  const TimePoint sent_at = Clock::Real().Now();
  const auto sent_at_by_wall = std::chrono::system_clock::now();
  v1::RenewCollectionRequest request;
  const Status renewed = Send(&Stub::RenewCollection, request, how).status();
  const bool may_pass = absl::IsUnavailable(renewed) || absl::IsDeadlineExceeded(renewed) ||
                        absl::IsResourceExhausted(renewed) || absl::IsCancelled(renewed);
  if (!renewed.ok() && !may_pass) Stop(renewed, /*is_over=*/true);
  AB_RETURN_IF_ERROR(renewed);
  const MutexLock lock(mutex_);
  if (sent_at < renewed_at_ || is_over_) return OkStatus();
  renewed_at_ = sent_at;
  renewed_at_by_wall_ = sent_at_by_wall;
  if (deleting_ != nullptr) deleting_->MoveDeadline(sent_at + ttl_);
  return OkStatus();
}

void CollectorRun::KeepAlive(const std::stop_token& stop) {
  for (TimePoint tried_at = Clock::Real().Now();
       SleepFor(std::min<Duration>(ttl_ / 8, 100ms), stop);) {
    if (WasInterrupted().exchange(false)) {
      Stop(Cancelled("the run was interrupted; the next one carries on"), /*is_over=*/false);
      std::cerr << "ending after the present step; a second signal ends it at once\n";
    }
    const TimePoint now = Clock::Real().Now();
    MutexLock lock(mutex_);
    const bool is_over = is_over_;
    const bool is_late = deletes_due_at_ && now > *deletes_due_at_;
    lock.Unlock();
    if (is_late) {
      Stop(DeadlineExceeded("a batch of deletes took longer than --delete-timeout; raise that, or "
                            "lower --batch-size"),
           /*is_over=*/true);
    }
    if (is_over || is_late) return;
    if (now - tried_at < ttl_ / 4) continue;
    tried_at = now;
    // After an outage, the next renewal may still be in time.
    Renew({.give_up_after = ttl_ / 4, .is_quick = true}).IgnoreError();
  }
}

void CollectorRun::Stop(const Status& cause, bool is_over) {
  MutexLock lock(mutex_);
  stop_cause_.Update(cause);
  is_over_ = is_over_ || is_over;
  if (is_over && deleting_ != nullptr) deleting_->MoveDeadline(kLongAgo);
  lock.Unlock();
  stop_.request_stop();
}

}  // namespace artifact_bloom
