#include "src/refresh/coordinator.h"

#include <algorithm>
#include <limits>
#include <utility>

namespace artifact_bloom {

Coordinator::Coordinator(const ServingContext& context, Poller& poller, const Reading& first)
    : context_(context),
      poller_(poller),
      name_(first.head.name),
      identity_(first.head.identity),
      algorithm_(first.head.algorithm),
      normalization_(first.head.normalization),
      restores_(context, first.head),
      readable_as_of_(first.freshness.can_lag ? kLongAgo : TimePoint::max()),
      report_{.head = first.head,
              .is_loading = true,
              .wants_exact_set = context.options.max_cache_bytes > 0},
      newest_head_(first.head.revision),
      snapshots_(context, name_, publisher_, restores_, counters_,
                 [&poller, name = name_] { poller.Request(name); }) {}

ServingReport Coordinator::Report() const {
  const TimePoint now = context_.clock.Now();
  const MutexLock lock(mutex_);
  ServingReport report = report_;
  report.snapshot = publisher_.current();
  report.is_readable = IsReadable(now);
  report.is_restored = restores_.is_restored();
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

void Coordinator::AwaitLatest(const CallLimits& limits, Duration timeout, LatestCallback done) {
  MutexLock lock(mutex_);
  if (const Status closed = closed_; !closed.ok()) {
    lock.Unlock();
    return done(closed);
  }
  // The poll is requested under the lock, so that its result cannot be processed before the waiter
  // is in the inbox.
  inbox_.waiters.push_back(
      {poller_.RequestForReader(name_), limits, context_.clock.Now() + timeout, std::move(done)});
}

// If the snapshot cannot be brought up to the write, it is suspended, so that reads go to the
// database and still see the write (invariant 7).
void Coordinator::AwaitVisible(std::function<void()> done) {
  constexpr Duration kTimeout = 1s;
  AwaitLatest(
      {}, kTimeout,
      [self = shared_from_this(), done = std::move(done)](const LatestSnapshot& latest_snapshot) {
        if (!latest_snapshot.ok() || *latest_snapshot == nullptr) self->Suspend();
        done();
      });
}

void Coordinator::Include(const Revision& since, Changes changes, std::function<void()> done) {
  MutexLock lock(mutex_);
  if (!closed_.ok()) {
    lock.Unlock();
    return done();
  }
  const bool is_group = changes.end.revision.version > since.version + 1;
  inbox_.own_writes.push_back({since, std::move(changes), std::move(done)});
  if (!ClaimProcessing()) return;
  // Sending the replies of a whole group takes long, so that is left to another thread, and the
  // writer's thread can begin the next commit.
  if (is_group) return PostProcessing();
  lock.Unlock();
  ProcessInbox();
}

LastWrite Coordinator::last_write() const {
  const MutexLock lock(mutex_);
  return last_write_;
}

void Coordinator::NoteOwnWrite(const LastWrite& write) {
  const MutexLock lock(mutex_);
  last_write_ = write;
}

Coordinator::NewestHead Coordinator::ReadNewestHead() const {
  const MutexLock lock(mutex_);
  return {newest_head_, next_change_.get_token()};
}

void Coordinator::Rebuild(StatusCallback done) {
  MutexLock lock(mutex_);
  if (const Status closed = closed_; !closed.ok()) {
    lock.Unlock();
    return done(closed);
  }
  inbox_.rebuilds.push_back(std::move(done));
  poller_.Request(name_);
}

void Coordinator::Suspend() {
  publisher_.Suspend(context_.clock.Now());
  poller_.Request(name_);
}

void Coordinator::OnPoll(const PollStart& start, StatusOr<Reading> reading) {
  MutexLock lock(mutex_);
  if (reading.ok())
    last_write_ = std::max(last_write_, {reading->head.revision, reading->head.no_op_count});
  const bool is_ours = ClaimProcessing();
  // If nothing has changed, processing the inbox makes no query. It is then done on the poller's
  // thread, which spares a `latest` read one change of threads.
  const bool is_quick = is_ours && reading.ok() && snapshots_.IsAtRest(reading->head) &&
                        restores_.IsAtRest(reading->head);
  inbox_.poll = {start, std::move(reading)};
  lock.Unlock();
  if (is_ours) is_quick ? ProcessInbox() : PostProcessing();
}

bool Coordinator::ConfirmIfIdle(const PollStart& start,
                                const absl::flat_hash_set<CommitId>& heads) {
  const MutexLock lock(mutex_);
  const bool is_idle = !is_processing_ && start.began < idle_until_ && inbox_.waiters.empty() &&
                       inbox_.rebuilds.empty();
  if (!is_idle || !heads.contains(report_.head.revision.commit_id)) return false;
  publisher_.Confirm(start.began);
  return true;
}

void Coordinator::Close(const Status& cause) {
  const MutexLock lock(mutex_);
  closed_ = cause;
  // This looks like a failed poll with the highest number, so it ends the wait of every reader.
  inbox_.poll = {{std::numeric_limits<uint64_t>::max()}, cause};
  if (ClaimProcessing()) PostProcessing();
}

// Returns whether the caller must now process the inbox, or post that work. If not, another thread
// is processing it, and will look at it again before it stops.
bool Coordinator::ClaimProcessing() { return !std::exchange(is_processing_, true); }

void Coordinator::PostProcessing() {
  context_.threads.inboxes.Post([self = shared_from_this()] { self->ProcessInbox(); });
}

void Coordinator::ProcessInbox() {
  MutexLock lock(mutex_);
  Inbox inbox = std::exchange(inbox_, {});
  Revision newest = newest_head_;
  lock.Unlock();

  waiters_.Add(std::move(inbox.waiters));
  for (StatusCallback& done : inbox.rebuilds) snapshots_.Rebuild(std::move(done));
  // The database may have been restored, so what was learnt last counts, even a lower version.
  const bool is_polled = inbox.poll && inbox.poll->reading.ok();
  if (is_polled) newest = inbox.poll->reading->head.revision;
  for (OwnWrite& write : inbox.own_writes) {
    if (!is_polled || write.changes.end.revision > newest) newest = write.changes.end.revision;
    snapshots_.Include(write.since, write.changes) ? write.done()
                                                   : AwaitVisible(std::move(write.done));
  }
  if (inbox.poll) {
    const auto& [start, reading] = *inbox.poll;
    reading.ok() ? Advance(start, *reading) : FailPoll(start, reading.status());
  }
  waiters_.ReleaseTimedOut(context_.clock.Now(), [this] {
    return Unavailable(
        "catalog ", name_,
        " is not up to date; if it is attached, it needs a server that may flush its journal, "
        "and nobody must keep its lock");
  });
  publisher_.FreeRetired();

  // A catalog that can lag behind its store is never idle, since each poll moves `readable_as_of_`.
  const bool may_idle = is_polled && waiters_.empty() && !restores_.is_restored() &&
                        readable_as_of_.load() == TimePoint::max();
  const TimePoint idle_until =
      may_idle ? snapshots_.QuietUntil(inbox.poll->reading->head) : kLongAgo;

  lock.Lock();
  idle_until_ = idle_until;
  is_processing_ = inbox_.needs_processing();
  if (is_processing_) PostProcessing();
  if (std::exchange(newest_head_, newest) == newest && closed_.ok()) return;
  const std::stop_source change = closed_.ok() ? std::exchange(next_change_, {}) : next_change_;
  lock.Unlock();
  change.request_stop();
}

// Acts on one poll. This is what makes `latest` true (invariant 6): each waiting read has the
// number of a poll that began after the read arrived, and is released only when the head is known
// to have every write that was committed before that poll began.
void Coordinator::Advance(const PollStart& start, const Reading& reading) {
  const Freshness& freshness = reading.freshness;

  // 1. If the catalog may differ from its store, stop all reads before anything that takes time.
  if (freshness.is_unreadable) readable_as_of_ = kLongAgo;

  // 2. Bring the snapshot to the head. If that shows a lost history, the snapshot's keeper stops
  // reads from saying "present" before it withdraws the snapshot.
  const bool snapshot_has_head = snapshots_.Advance(reading.head, start.began);
  restores_.Advance(reading.head, snapshot_has_head);

  const Status& damage = snapshots_.damage();
  if (!damage.ok()) {
    readable_as_of_ = kLongAgo;
    waiters_.ReleaseThrough(start.sequence, damage);
  }

  // 3. Let reads go on. A snapshot that is behind the head may be from before a reconcile, and so
  // wrong about the store, which is why it must not make the catalog readable. Without any
  // snapshot, reads go to the database's head, which is safe.
  if (!freshness.is_unreadable && damage.ok() &&
      (snapshot_has_head || publisher_.current() == nullptr)) {
    readable_as_of_ = freshness.can_lag ? freshness.current_as_of.began : TimePoint::max();
  }
  {
    const MutexLock lock(mutex_);
    report_.head = reading.head;
    report_.is_loading = snapshots_.is_loading();
    report_.is_too_large = snapshots_.is_too_large();
    report_.problem = snapshots_.problem();
  }

  // 4. Release the reads for which the head is fresh enough. If the snapshot is behind, they get
  // none and ask the database, whose head is this one or a later one.
  if (!freshness.is_unreadable) {
    waiters_.ReleaseThrough(freshness.current_as_of.sequence,
                            snapshot_has_head ? publisher_.current() : nullptr);
  }

  // 5. The other reads wait for a later poll, unless there is a reason why that would not help.
  if (!freshness.obstacle.ok()) waiters_.ReleaseThrough(start.sequence, freshness.obstacle);
}

void Coordinator::FailPoll(const PollStart& start, const Status& cause) {
  // An outage leaves the snapshot true for a while. A refusal, such as of a schema that this
  // program does not understand, gives no such assurance.
  if (absl::IsFailedPrecondition(cause)) publisher_.Suspend(context_.clock.Now());
  waiters_.ReleaseThrough(start.sequence, cause);
  snapshots_.FailRebuilds(cause);
}

}  // namespace artifact_bloom
