#include "src/serving/coordinator.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace artifact_bloom {

Coordinator::Coordinator(const ServingContext& context, Poller& poller, const Reading& first)
    : context_(context),
      poller_(poller),
      name_(first.head.name),
      id_(first.head.id),
      normalization_(first.head.normalization),
      readable_as_of_(first.coverage.can_trail ? kLongAgo : TimePoint::max()),
      report_{.head = first.head, .is_loading = true},
      snapshots_(context, name_, publisher_, counters_,
                 [&poller, name = name_] { poller.Request(name); }) {}

ServingReport Coordinator::Report() const {
  const TimePoint now = context_.clock.Now();
  const std::lock_guard lock(mutex_);
  ServingReport report = report_;
  report.snapshot = publisher_.current();
  report.is_readable = IsReadable(now);
  report.is_filtering = report.snapshot != nullptr && UsableSnapshot(now) != nullptr;
  if (report.snapshot != nullptr) {
    // This server's own writes reach the snapshot before a poll sees them.
    if (report.is_filtering && report.snapshot->head.version > report.head.revision.version) {
      report.head.revision = report.snapshot->head;
      report.head.live_count = report.snapshot->live_count;
    }
    report.snapshot_age = now - report.snapshot->published_at;
    report.confirmation_age =
        now - std::max(publisher_.confirmed_at(), report.snapshot->published_at);
  }
  return report;
}

void Coordinator::Sync(const CallLimits& limits, Duration patience, SyncCallback done) {
  std::unique_lock lock(mutex_);
  if (const Status closed = closed_; !closed.ok()) {
    lock.unlock();
    return done(closed);
  }
  // Under the lock, so that the step for that poll finds the waiter.
  inbox_.waiters.push_back(
      {poller_.RequestForReader(name_), limits, context_.clock.Now() + patience, std::move(done)});
}

// A snapshot that cannot be brought up to the write is not used until it has been.
void Coordinator::AwaitVisible(std::function<void()> done) {
  constexpr Duration kPatience = 1s;
  Sync({}, kPatience, [self = shared_from_this(), done = std::move(done)](const Synced& synced) {
    if (!synced.ok() || *synced == nullptr) self->Distrust();
    done();
  });
}

void Coordinator::Include(const Revision& since, Changes changes, std::function<void()> done) {
  std::unique_lock lock(mutex_);
  if (!closed_.ok()) {
    lock.unlock();
    return done();
  }
  const bool is_group = changes.end.revision.version > since.version + 1;
  inbox_.own_writes.push_back({since, std::move(changes), std::move(done)});
  if (!ClaimStep()) return;
  // The replies to a group take long, so the next commit does not wait for them.
  if (is_group) return PostStep();
  lock.unlock();
  Step();
}

std::stop_token Coordinator::NextChange() const {
  const std::lock_guard lock(mutex_);
  return next_change_.get_token();
}

void Coordinator::Offer(Sighting sighting) {
  // Each step that admits digests makes a snapshot, so they are gathered for a while.
  constexpr Duration kGathering = 50ms;
  constexpr size_t kMostGathered = 100'000;
  const std::lock_guard lock(mutex_);
  if (!closed_.ok() || inbox_.sighted_digests > kMostGathered) return;
  inbox_.sighted_digests += sighting.digests.size();
  inbox_.sightings.push_back(std::move(sighting));
  if (context_.clock.Now() >= stepped_at_ + kGathering && ClaimStep()) PostStep();
}

void Coordinator::Rebuild(StatusCallback done) {
  std::unique_lock lock(mutex_);
  if (const Status closed = closed_; !closed.ok()) {
    lock.unlock();
    return done(closed);
  }
  inbox_.rebuilds.push_back(std::move(done));
  poller_.Request(name_);
}

void Coordinator::Distrust() {
  publisher_.Distrust(context_.clock.Now());
  poller_.Request(name_);
}

void Coordinator::OnPoll(const PollMark& mark, StatusOr<Reading> reading) {
  std::unique_lock lock(mutex_);
  const bool is_ours = ClaimStep();
  // A `latest` read of a catalog at rest is spared the hand-over to another thread.
  const bool is_quick =
      is_ours && reading.ok() && inbox_.sightings.empty() && snapshots_.IsAtRest(reading->head);
  inbox_.poll = {mark, std::move(reading)};
  lock.unlock();
  if (is_ours) is_quick ? Step() : PostStep();
}

void Coordinator::Close(const Status& cause) {
  const std::lock_guard lock(mutex_);
  closed_ = cause;
  // As a last poll that every waiter is waiting for.
  inbox_.poll = {{std::numeric_limits<uint64_t>::max()}, cause};
  if (ClaimStep()) PostStep();
}

// Returns whether the caller, who holds the mutex, must now run or post a step. If not, the step
// in progress will see to the inbox when it ends.
bool Coordinator::ClaimStep() { return !std::exchange(is_stepping_, true); }

void Coordinator::PostStep() {
  context_.steps.Post([self = shared_from_this()] { self->Step(); });
}

void Coordinator::Step() {
  std::unique_lock lock(mutex_);
  Inbox inbox = std::exchange(inbox_, {});
  const Revision head_before = report_.head.revision;
  lock.unlock();

  waiters_.Add(std::move(inbox.waiters));
  for (StatusCallback& done : inbox.rebuilds) snapshots_.Rebuild(std::move(done));
  if (!inbox.sightings.empty()) snapshots_.Admit(inbox.sightings);
  for (OwnWrite& write : inbox.own_writes) {
    snapshots_.Include(write.since, write.changes) ? write.done()
                                                   : AwaitVisible(std::move(write.done));
  }
  if (inbox.poll) {
    const auto& [mark, reading] = *inbox.poll;
    reading.ok() ? Advance(mark, *reading) : FailPoll(mark, reading.status());
  }
  waiters_.ReleaseImpatient(context_.clock.Now(), [this] {
    return Unavailable("catalog ", name_,
                       " is not up to date; if it is attached, it needs a server that may seal it, "
                       "and nobody must keep its lock");
  });
  publisher_.FreeRetired();

  lock.lock();
  report_.known_set_bytes = snapshots_.known_set_bytes();
  stepped_at_ = context_.clock.Now();
  is_stepping_ = inbox_.needs_step();
  if (is_stepping_) PostStep();
  if (report_.head.revision == head_before && inbox.own_writes.empty() && closed_.ok()) return;
  const std::stop_source change = closed_.ok() ? std::exchange(next_change_, {}) : next_change_;
  lock.unlock();
  change.request_stop();
}

// This is what makes `latest` true. A waiter holds the number of a poll that began after it
// arrived, and is released only with a head that covers that poll.
void Coordinator::Advance(const PollMark& mark, const Reading& reading) {
  const Coverage& coverage = reading.coverage;

  // 1. If no version speaks for the store, stop all reads before doing anything that takes time.
  if (coverage.is_void) readable_as_of_ = kLongAgo;

  // 2. Bring the snapshot to the head.
  const bool snapshot_has_head = snapshots_.Advance(reading.head, mark.began);

  // 3. Let reads go on. A snapshot that is behind may be from before a repair, so it must not make
  // the catalog readable; without any snapshot, reads go to the head itself.
  if (!coverage.is_void && (snapshot_has_head || publisher_.current() == nullptr)) {
    readable_as_of_ = coverage.can_trail ? coverage.through.began : TimePoint::max();
  }
  {
    const std::lock_guard lock(mutex_);
    report_.head = reading.head;
    report_.is_loading = snapshots_.is_loading();
    report_.is_too_large = snapshots_.is_too_large();
    report_.known_set_bytes = snapshots_.known_set_bytes();
    report_.problem = snapshots_.problem();
  }

  // 4. Release the waiters whom the head covers. If the snapshot is behind, they get none, and ask
  // the database, whose head is at least this one.
  if (!coverage.is_void) {
    waiters_.ReleaseThrough(coverage.through.sequence,
                            snapshot_has_head ? publisher_.current() : nullptr);
  }

  // 5. The others go on waiting for a later poll, unless that is in vain.
  if (!coverage.why_not.ok()) waiters_.ReleaseThrough(mark.sequence, coverage.why_not);
}

void Coordinator::FailPoll(const PollMark& mark, const Status& cause) {
  // An outage leaves the snapshot true for a while. A refusal, such as of a schema that this
  // program does not understand, gives no such assurance.
  if (absl::IsFailedPrecondition(cause)) publisher_.Distrust(context_.clock.Now());
  waiters_.ReleaseThrough(mark.sequence, cause);
  snapshots_.FailRebuilds(cause);
}

}  // namespace artifact_bloom
