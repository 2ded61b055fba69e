#include "src/service/write_queue.h"

#include <algorithm>
#include <list>
#include <utility>

#include "src/service/joint_limits.h"

namespace artifact_bloom {
namespace {

// A transaction with more would keep the catalog's lock, and its other writes, for too long.
constexpr size_t kGroupDigests = 10'000;
constexpr size_t kGroupWrites = 256;

// What a waiting call holds besides its digests, in digests.
constexpr uint64_t kCallCost = 256;

WriteResult ResultBetween(const Totals& before, const Totals& after) {
  return {after.revision, after.added_total - before.added_total,
          after.removed_total() - before.removed_total()};
}

// Unset if the counts do not tell which digests changed, or if one of them changed twice.
template <typename Group>
std::optional<Changes> ChangesOf(const Group& group, const std::vector<Totals>& heads) {
  std::vector<Digest> added;
  std::vector<Digest> removed;
  for (size_t i = 0; i < group.size(); ++i) {
    const WriteResult result = ResultBetween(heads[i], heads[i + 1]);
    if ((result.added != 0 && result.added != group[i].add.size()) ||
        (result.removed != 0 && result.removed != group[i].remove.size())) {
      return std::nullopt;
    }
    std::ranges::copy(group[i].add.digests().first(result.added), std::back_inserter(added));
    std::ranges::copy(group[i].remove.digests().first(result.removed), std::back_inserter(removed));
  }
  if (added.size() + removed.size() > kGroupDigests || FindCommon(added, removed))
    return std::nullopt;
  return Changes{.end = heads.back(), .added = std::move(added), .removed = std::move(removed)};
}

}  // namespace

WriteQueue::~WriteQueue() {
  std::unique_lock lock(mutex_);
  drained_.wait(lock, [this] { return lines_.empty(); });
}

void WriteQueue::Submit(const std::shared_ptr<Coordinator>& catalog, Write write) {
  Queued queued{std::move(write), clock_.Now() + options_.write_timeout};
  const uint64_t cost = queued.size() + kCallCost;
  // One catalog that is locked must leave the others most of the requests' memory.
  const uint64_t most_digests = options_.max_request_bytes / 8 / Digest::kSize;
  std::unique_lock lock(mutex_);
  const auto [entry, is_new] = lines_.try_emplace(catalog.get());
  Line& line = entry->second;
  if (!line.writes.empty() && line.digests + cost > most_digests) {
    lock.unlock();
    return queued.done(
        ResourceExhausted("too many writes wait for catalog ", catalog->name(), "; retry later"));
  }
  line.digests += cost;
  line.writes.push_back(std::move(queued));
  if (is_new) Schedule(catalog, Pace::kBrief);
}

void WriteQueue::Schedule(const std::shared_ptr<Coordinator>& catalog, Pace pace) {
  (pace == Pace::kBrief ? brief_ : patient_).Post([this, catalog, pace] { Work(catalog, pace); });
}

void WriteQueue::Work(const std::shared_ptr<Coordinator>& catalog, Pace pace) {
  Group group = TakeGroup(*catalog);
  const bool is_large = !group.empty() && group.front().size() > kGroupDigests;
  Pace next_pace = Pace::kBrief;
  if (is_large && pace == Pace::kBrief) {
    next_pace = Pace::kPatient;
    PutBack(*catalog, std::move(group));
  } else if (!group.empty()) {
    StatusOr<std::vector<Totals>> heads = Commit(*catalog, group, pace);
    const Status& failure = heads.status();
    if (heads.ok()) {
      Acknowledge(*catalog, std::move(group), *std::move(heads));
    } else if (NeedsPatience(failure)) {
      next_pace = Pace::kPatient;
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
  const std::lock_guard lock(mutex_);
  if (!lines_[catalog.get()].writes.empty()) return Schedule(catalog, next_pace);
  lines_.erase(catalog.get());
  drained_.notify_all();
}

// Also ends every write of the line that is no longer wanted.
WriteQueue::Group WriteQueue::TakeGroup(const Coordinator& catalog) {
  Group group;
  std::vector<std::pair<Queued, Status>> unwanted;
  {
    const std::lock_guard lock(mutex_);
    Line& line = lines_[&catalog];
    size_t group_digests = 0;
    bool is_full = false;
    for (Queued& write : std::exchange(line.writes, {})) {
      Status cause = WhyUnwanted(catalog, write);
      if (cause.ok() && !group.empty()) {
        is_full = is_full || write.goes_alone || group.front().goes_alone ||
                  group.size() == kGroupWrites || group_digests + write.size() > kGroupDigests;
      }
      if (cause.ok() && is_full) {
        line.writes.push_back(std::move(write));
        continue;
      }
      line.digests -= write.size() + kCallCost;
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
  const std::lock_guard lock(mutex_);
  Line& line = lines_[&catalog];
  for (const Queued& write : group) line.digests += write.size() + kCallCost;
  line.writes.insert(line.writes.begin(), std::make_move_iterator(group.begin()),
                     std::make_move_iterator(group.end()));
}

Status WriteQueue::WhyUnwanted(const Coordinator& catalog, const Queued& write) const {
  const TimePoint now = clock_.Now();
  AB_RETURN_IF_ERROR(write.limits.Check(now));
  if (now >= write.give_up_at) return StayedLocked(catalog.name(), options_.write_timeout);
  return write.caller.PermitStill(catalog.name(), Role::kWrite);
}

StatusOr<std::vector<Totals>> WriteQueue::Commit(const Coordinator& catalog, const Group& group,
                                                 Pace pace) {
  // A write whose caller has left must not commit: that caller may have repeated it elsewhere, and
  // undone it since. The others are then tried again without it.
  UpdateGroup updates{
      .may_commit =
          [&] {
            for (const Queued& write : group) {
              AB_RETURN_IF_ERROR(Because(Cause::kTookTooLong, write.limits.Check(clock_.Now())));
              AB_RETURN_IF_ERROR(Because(Cause::kTookTooLong,
                                         write.caller.PermitStill(catalog.name(), Role::kWrite)));
            }
            return OkStatus();
          },
      .catalog_id = catalog.id()};
  JointLimits callers;
  for (const Queued& write : group) {
    updates.updates.push_back({write.add.digests(), write.remove.digests()});
    callers.Add(write.limits);
  }
  return writer_.Apply(catalog.name(), updates, pace, callers.Seal());
}

void WriteQueue::Acknowledge(Coordinator& catalog, Group group, std::vector<Totals> heads) {
  ++catalog.counters().write_transactions;
  std::optional<Changes> changes = ChangesOf(group, heads);
  const Revision since = heads.front().revision;
  std::vector<WriteCallback> callbacks;
  for (Queued& write : group) callbacks.push_back(std::move(write.done));
  auto reply = [callbacks = std::move(callbacks), heads = std::move(heads)] {
    for (size_t i = 0; i < callbacks.size(); ++i)
      callbacks[i](ResultBetween(heads[i], heads[i + 1]));
  };
  changes ? catalog.Include(since, *std::move(changes), std::move(reply))
          : catalog.AwaitVisible(std::move(reply));
}

}  // namespace artifact_bloom
