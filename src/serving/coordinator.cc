#include "src/serving/coordinator.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <utility>

namespace artifact_bloom {

Coordinator::Coordinator(const CoordinatorContext& context, Poller& poller, const CatalogHead& head)
    : context_(context),
      poller_(poller),
      name_(head.name),
      normalization_(head.normalization),
      created_at_(context.clock.Now()),
      readable_as_of_(head.attachment ? kLongAgo : TimePoint::max()),
      report_{.head = head, .is_loading = true},
      journal_(context, name_, [&poller, name = name_] { poller.Request(name); }),
      snapshots_(context, name_, publisher_, counters_,
                 [&poller, name = name_] { poller.Request(name); }) {}

CatalogReport Coordinator::Report() const {
  const TimePoint now = context_.clock.Now();
  const std::lock_guard lock(mutex_);
  CatalogReport report = report_;
  report.snapshot = publisher_.current();
  report.is_filtering = report.snapshot != nullptr && UsableSnapshot(now) != nullptr;
  if (report.snapshot != nullptr) {
    report.snapshot_age = now - report.snapshot->published_at;
    report.confirmation_age =
        now - std::max(publisher_.confirmed_at(), report.snapshot->published_at);
  }
  if (report.head.attachment) report.journal_lag = now - std::max(covered_at_, created_at_);
  return report;
}

void Coordinator::Sync(const CallLimits& limits, Duration patience, SyncCallback done) {
  std::unique_lock lock(mutex_);
  if (const Status closed = inbox_.closed; !closed.ok()) {
    lock.unlock();
    done(closed);
    return;
  }
  inbox_.waiters.push_back(
      {poller_.Request(name_), limits, context_.clock.Now() + patience, std::move(done)});
}

void Coordinator::Rebuild(StatusCallback done) {
  std::unique_lock lock(mutex_);
  if (const Status closed = inbox_.closed; !closed.ok()) {
    lock.unlock();
    done(closed);
    return;
  }
  inbox_.rebuilds.push_back(std::move(done));
  poller_.Request(name_);
}

void Coordinator::Distrust() {
  publisher_.Distrust(context_.clock.Now());
  poller_.Request(name_);
}

void Coordinator::OnPoll(const PollMark& mark, StatusOr<CatalogHead> head) {
  const std::lock_guard lock(mutex_);
  inbox_.mark = mark;
  inbox_.head = std::move(head);
  ScheduleStep();
}

void Coordinator::Close(const Status& cause) {
  const std::lock_guard lock(mutex_);
  inbox_.closed = cause;
  inbox_.mark.sequence = std::numeric_limits<uint64_t>::max();
  inbox_.head = cause;
  ScheduleStep();
}

// The caller holds the mutex.
void Coordinator::ScheduleStep() {
  if (std::exchange(is_stepping_, true)) return;
  context_.followers.Post([self = shared_from_this()] { self->Step(); });
}

void Coordinator::Step() {
  std::unique_lock lock(mutex_);
  Inbox inbox = std::exchange(inbox_, {.closed = inbox_.closed});
  lock.unlock();

  std::ranges::move(inbox.waiters, std::back_inserter(waiters_));
  for (StatusCallback& done : inbox.rebuilds) snapshots_.Rebuild(std::move(done));
  if (inbox.head && inbox.head->ok()) {
    Advance(inbox.mark, **std::move(inbox.head));
  } else if (inbox.head) {
    Release(inbox.mark.sequence, inbox.head->status());
    snapshots_.FailRebuilds(inbox.head->status());
  }
  ReleaseImpatient();
  publisher_.FreeRetired();

  lock.lock();
  is_stepping_ = false;
  if (inbox_.head) ScheduleStep();
}

void Coordinator::Advance(const PollMark& mark, CatalogHead head) {
  const Status sealed = journal_.Advance(head, mark, !waiters_.empty());
  const Status ready = WhyNotReady(head);
  const PollMark covered = journal_.covered();
  if (!ready.ok()) readable_as_of_ = kLongAgo;
  if (const Status& fault = ready.ok() ? sealed : ready; !fault.ok()) Release(mark.sequence, fault);
  if (ready.ok() && snapshots_.IsFarBehind(head)) Release(covered.sequence, nullptr);

  // A catalog becomes readable with a snapshot that has the repair in it, or with none.
  const bool is_current = snapshots_.Advance(head, mark.began);
  if (ready.ok() && (is_current || publisher_.current() == nullptr)) {
    readable_as_of_ = head.attachment ? covered.began : TimePoint::max();
  }
  {
    const std::lock_guard lock(mutex_);
    report_.is_loading = snapshots_.is_loading();
    report_.is_too_large = snapshots_.is_too_large();
    report_.load_problem = Cat(snapshots_.problem());
    report_.attachment_problem = sealed.ok() ? journal_.Obstacle(head) : Cat(sealed);
    report_.head = std::move(head);
    covered_at_ = covered.began;
  }
  if (ready.ok()) Release(covered.sequence, is_current ? publisher_.current() : nullptr);
}

Status Coordinator::WhyNotReady(const CatalogHead& head) const {
  if (!head.attachment || head.attachment->state == AttachmentState::kReady) return OkStatus();
  const std::string obstacle = journal_.Obstacle(head);
  return Unavailable(
      "catalog ", name_, " is ", NameOf(head.attachment->state), ": ",
      obstacle.empty() ? "it is being compared with its table; try again" : obstacle);
}

void Coordinator::Release(uint64_t sequence,
                          const StatusOr<std::shared_ptr<const Snapshot>>& result) {
  std::erase_if(waiters_, [&](const Waiter& waiter) {
    if (waiter.sequence > sequence) return false;
    waiter.done(result);
    return true;
  });
}

void Coordinator::ReleaseImpatient() {
  const TimePoint now = context_.clock.Now();
  std::erase_if(waiters_, [&](const Waiter& waiter) {
    Status gone = waiter.limits.Check(now);
    if (gone.ok() && now >= waiter.give_up_at) {
      gone = Unavailable("catalog ", name_,
                         " is not up to date; if it is attached, its journal "
                         "needs a server that may seal it");
    }
    if (!gone.ok()) waiter.done(gone);
    return !gone.ok();
  });
}

}  // namespace artifact_bloom
