#include "src/service/write/write_queue.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "src/service/admission.h"
#include "src/service/joint_limits.h"

namespace artifact_bloom {
namespace {

// A transaction with more would keep the catalog's lock, and its other writes, for too long.
constexpr size_t kGroupDigests = 10'000;
constexpr size_t kGroupWrites = 256;

// What a waiting call holds besides its digests, in digests.
constexpr uint64_t kCallCost = 256;

// Sums up what the updates of a group have changed, so that the snapshot can follow without a
// query.
Changes ChangesOf(const GroupResult& applied) {
  Changes changes{.end = applied.end, .removed = std::vector<Digest>()};
  absl::flat_hash_set<Digest> added;
  for (const WriteResult& result : applied.results) {
    for (const Digest& digest : result.removed_digests)
      (added.erase(digest) > 0 ? changes.added_then_removed : *changes.removed).push_back(digest);
    added.insert(result.added_digests.begin(), result.added_digests.end());
  }
  changes.added.assign(added.begin(), added.end());
  return changes;
}

}  // namespace

void WriteQueue::Submit(const std::shared_ptr<Coordinator>& catalog, Write write) {
  Queued queued{std::move(write), clock_.Now() + options_.write_timeout};
  const uint64_t cost = queued.size() + kCallCost;
  // One catalog that is locked must leave the others most of the requests' memory.
  const uint64_t most_digests = options_.max_request_bytes / 8 / Digest::kSize;
  MutexLock lock(mutex_);
  const auto [entry, is_new] = queues_.try_emplace(catalog.get());
  Queue& queue = entry->second;
  if (!queue.writes.empty() && queue.digests + cost > most_digests) {
    lock.Unlock();
    return queued.done(
        ResourceExhausted("too many writes wait for catalog ", catalog->name(), "; retry later"));
  }
  queue.digests += cost;
  queue.writes.push_back(std::move(queued));
  if (is_new) Schedule(catalog, Timeouts::kShort);
}

void WriteQueue::Schedule(const std::shared_ptr<Coordinator>& catalog, Timeouts timeouts) {
  (timeouts == Timeouts::kShort ? threads_.short_writes : threads_.lock_waits)
      .Post([this, catalog, timeouts] { Work(catalog, timeouts); });
}

void WriteQueue::Work(const std::shared_ptr<Coordinator>& catalog, Timeouts timeouts) {
  Group group = TakeGroup(*catalog);
  const bool is_large = !group.empty() && group.front().size() > kGroupDigests;
  Timeouts next_timeouts = Timeouts::kShort;
  if (is_large && timeouts == Timeouts::kShort) {
    next_timeouts = Timeouts::kLong;
    PutBack(*catalog, std::move(group));
  } else if (!group.empty()) {
    StatusOr<GroupResult> applied = Commit(*catalog, group, timeouts);
    const Status& failure = applied.status();
    if (applied.ok()) {
      Acknowledge(*catalog, std::move(group), *std::move(applied));
    } else if (NeedsLongTimeouts(failure)) {
      next_timeouts = Timeouts::kLong;
      PutBack(*catalog, std::move(group));
    } else if (HasCause(failure, Cause::kRemade)) {
      // After a poll, so that a write that is sent again finds the new catalog.
      for (const Queued& write : group)
        catalog->AwaitVisible([done = write.done, failure] { done(failure); });
    } else if (group.size() > 1 && !absl::IsUnavailable(failure) &&
               !HasCause(failure, Cause::kMayHaveCommitted)) {
      for (Queued& write : group) write.goes_alone = true;
      PutBack(*catalog, std::move(group));
    } else {
      for (const Queued& write : group) write.done(failure);
    }
  }

  // Through the pool again, so that other catalogs get their turn.
  const MutexLock lock(mutex_);
  if (!queues_[catalog.get()].writes.empty()) return Schedule(catalog, next_timeouts);
  queues_.erase(catalog.get());
}

// Takes the next writes that can share a transaction. It also fails every write in the queue that
// is no longer wanted.
WriteQueue::Group WriteQueue::TakeGroup(const Coordinator& catalog) {
  Group group;
  std::vector<std::pair<Queued, Status>> unwanted;
  {
    const MutexLock lock(mutex_);
    Queue& queue = queues_[&catalog];
    size_t group_digests = 0;
    bool is_full = false;
    for (Queued& write : std::exchange(queue.writes, {})) {
      Status cause = WhyUnwanted(catalog, write);
      if (cause.ok() && !group.empty()) {
        is_full = is_full || write.goes_alone || group.front().goes_alone ||
                  group.size() == kGroupWrites || group_digests + write.size() > kGroupDigests;
      }
      if (cause.ok() && is_full) {
        queue.writes.push_back(std::move(write));
        continue;
      }
      queue.digests -= write.size() + kCallCost;
      if (cause.ok()) {
        group_digests += write.size();
        group.push_back(std::move(write));
      } else {
        unwanted.emplace_back(std::move(write), std::move(cause));
      }
    }
  }
  for (const auto& [write, cause] : unwanted) write.done(cause);
  return group;
}

void WriteQueue::PutBack(const Coordinator& catalog, Group group) {
  const MutexLock lock(mutex_);
  Queue& queue = queues_[&catalog];
  for (const Queued& write : group) queue.digests += write.size() + kCallCost;
  queue.writes.insert(queue.writes.begin(), std::make_move_iterator(group.begin()),
                      std::make_move_iterator(group.end()));
}

Status WriteQueue::WhyUnwanted(const Coordinator& catalog, const Queued& write) const {
  const TimePoint now = clock_.Now();
  AB_RETURN_IF_ERROR(write.left_out);
  AB_RETURN_IF_ERROR(write.limits.Check(now));
  if (now >= write.give_up_at) return StayedLocked(catalog.name(), options_.write_timeout);
  return write.caller.PermitStill(catalog.name(), RoleForWrite(write.lease.has_value()));
}

StatusOr<GroupResult> WriteQueue::Commit(const Coordinator& catalog, Group& group,
                                         Timeouts timeouts) {
  // A caller that has left may have retried its write elsewhere, and undone it since, so the write
  // must not commit now (invariant 7). A caller that is still there when this is asked cannot have
  // done that, since its next write comes after this transaction, or makes it start again. So it
  // may leave later without failing the group.
  const auto is_wanted = [&](size_t index) {
    group[index].left_out = group[index].limits.CheckBeforeCommit(clock_.Now());
    return group[index].left_out.ok();
  };
  // After a token is revoked, the others are tried again without its writes.
  const auto may_commit = [&] {
    for (const Queued& write : group) {
      AB_RETURN_IF_ERROR(
          Because(Cause::kTookTooLong,
                  write.caller.PermitStill(catalog.name(), RoleForWrite(write.lease.has_value()))));
    }
    return OkStatus();
  };
  UpdateGroup updates{.may_commit = may_commit,
                      .catalog_identity = catalog.identity(),
                      .is_wanted = is_wanted,
                      .last_write = catalog.last_write()};
  JointLimits callers;
  for (const Queued& write : group) {
    updates.updates.push_back({write.add.digests(), write.remove.digests(), write.id, write.lease,
                               write.caller.Describe()});
    callers.Add(write.limits);
  }
  return writer_.Apply(catalog.name(), updates, timeouts, callers.Combine());
}

void WriteQueue::Acknowledge(Coordinator& catalog, Group group, GroupResult applied) {
  ++catalog.counters().write_transactions;
  catalog.NoteOwnWrite({applied.end.revision, applied.no_op_count});
  // The coordinator follows a large write as it does those of other servers, in a job.
  std::optional<Changes> changes;
  if (group.front().size() <= kGroupDigests) changes = ChangesOf(applied);
  std::vector<WriteCallback> callbacks;
  std::vector<StatusOr<WriteResult>> results;
  for (size_t i = 0; i < group.size(); ++i) {
    callbacks.push_back(std::move(group[i].done));
    applied.results[i].algorithm = catalog.algorithm();
    results.emplace_back(std::move(applied.results[i]));
    if (!group[i].left_out.ok()) results.back() = group[i].left_out;
  }
  auto reply = [callbacks = std::move(callbacks), results = std::move(results)] {
    for (size_t i = 0; i < callbacks.size(); ++i) callbacks[i](results[i]);
  };
  changes ? catalog.Include(applied.since, *std::move(changes), std::move(reply))
          : catalog.AwaitVisible(std::move(reply));
}

}  // namespace artifact_bloom
