#include "cli/support/collector_run.h"

#include <unistd.h>

#include "src/catalog/revision.h"

namespace artifact_bloom {
namespace {

std::string ThisProcess() {
  std::array<char, 128> host{};
  gethostname(host.data(), host.size() - 1);
  return Cat("process ", getpid(), " on ", ToValidUtf8(host.data()));
}

}  // namespace

CollectorRun::~CollectorRun() {
  if (!renewer_.joinable()) return;
  renewer_ = {};
  // If this fails, the run expires.
  Send(&Stub::EndCollection, {}, {.give_up_after = ttl_ / 4, .is_quick = true})
      .status()
      .IgnoreError();
}

Status CollectorRun::Begin(uint64_t batch_size, Progress& progress) {
  v1::BeginCollectionRequest request;
  request.set_ttl_seconds(ToSeconds(ttl_));
  request.set_holder(ThisProcess());
  request.set_batch_size(batch_size);
  while (true) {
    const TimePoint sent_at = Clock::Real().Now();
    AB_RETURN_IF_ERROR(Take(&Stub::BeginCollection, request));
    if (state_.wait_seconds() == 0) {
      const MutexLock lock(mutex_);
      deadline_ = sent_at + ttl_;
      break;
    }
    progress.SetLabel("seconds until the last collector can no longer be deleting");
    progress.SetCount(static_cast<uint64_t>(state_.wait_seconds()));
    request.set_other_renewals(state_.other_renewals());
    SleepFor(250ms, {});
  }
  renewer_ = std::jthread([this](const std::stop_token& stop) {
    // A failure shows when the next step is taken, or the next delete is due.
    while (SleepFor(ttl_ / 4, stop))
      Renew({.give_up_after = ttl_ / 4, .is_quick = true}).IgnoreError();
  });
  return OkStatus();
}

Status CollectorRun::RunDeletes(const std::string& command, const File& input) {
  // A command that starts just before the deadline would only be killed.
  while (deadline() - Clock::Real().Now() < ttl_ / 2) {
    if (const Status renewed = Renew({.is_quick = true}); !renewed.ok())
      return LeaseLost(Cat(renewed));
  }
  MutexLock lock(mutex_);
  AB_ASSIGN_OR_RETURN(ShellCommand deletes,
                      ShellCommand::Start(command, input.descriptor(), STDERR_FILENO, deadline_));
  deleting_ = &deletes;
  lock.Unlock();
  Status outcome = deletes.Wait();
  lock.Lock();
  deleting_ = nullptr;
  return outcome;
}

Status CollectorRun::Renew(const Client::Retrying& how) {
  const TimePoint sent_at = Clock::Real().Now();
  AB_RETURN_IF_ERROR(Send(&Stub::RenewCollection, {}, how).status());
  const MutexLock lock(mutex_);
  deadline_ = std::max(deadline_, sent_at + ttl_);
  if (deleting_ != nullptr) deleting_->MoveDeadline(deadline_);
  return OkStatus();
}

TimePoint CollectorRun::deadline() const {
  const MutexLock lock(mutex_);
  return deadline_;
}

}  // namespace artifact_bloom
