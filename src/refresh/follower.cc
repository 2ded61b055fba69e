#include "src/refresh/follower.h"

#include <utility>

#include "src/filter/filter_builder.h"
#include "src/refresh/rebuild_policy.h"

namespace artifact_bloom {

uint64_t Follower::State::Capacity(CacheBudget::Share& share, uint64_t live_count,
                                   bool holds_nothing) const {
  const uint64_t capacity =
      disk != nullptr ? share.ClaimAllOrNothing(live_count) : share.Claim(live_count);
  return holds_nothing ? 0 : capacity;
}

void Follower::State::Apply(const Changes& changes, const ServingOptions& options,
                            uint64_t capacity) {
  if (base != nullptr) {
    delta.Add(changes.added);
    delta.Add(changes.added_then_removed);
  }
  known.Follow(changes, capacity);
  if (disk != nullptr) disk = disk->With(changes);
  // While merges fail, as on a full disk, the changes must not take ever more memory.
  constexpr uint64_t kMostBurstsInMemory = 4;
  if (disk != nullptr && disk->change_count() > kMostBurstsInMemory * options.max_delta)
    disk = nullptr;
  head = changes.end;
}

Follower::Follower(const ServingContext& context, std::string catalog, const RandomId& identity,
                   std::shared_ptr<CacheBudget::Share> share, Loaded loaded,
                   std::function<void()> wake)
    : context_(context),
      catalog_(std::move(catalog)),
      identity_(identity),
      share_(std::move(share)),
      wake_(std::move(wake)),
      state_{.base = std::move(loaded.filter),
             .known = KnownSetWriter(std::move(loaded.known), loaded.revision.version),
             .disk = loaded.digest_file == nullptr
                         ? nullptr
                         : std::make_shared<const DiskSet>(std::move(loaded.digest_file)),
             .oldest_version = loaded.revision.version,
             .head = {loaded.revision}} {}

StatusOr<bool> Follower::CatchUp(const std::optional<Revision>& until) {
  if (is_busy()) {
    std::optional<StatusOr<State>> followed = burst_.TakeResult();
    if (!followed) return false;
    AB_ASSIGN_OR_RETURN(state_, *std::move(followed));
  }
  const StatusOr<Changes> changes = context_.change_log.ReadChanges(
      catalog_, RangeTo(until, context_.options.quick_changes), context_.stop);
  const bool wants_removals = context_.options.max_cache_bytes > 0;
  if (HasCause(changes.status(), Cause::kTooManyChanges) ||
      (changes.ok() && wants_removals && !changes->removed)) {
    StartBurst(until);
    return false;
  }
  AB_RETURN_IF_ERROR(changes.status());
  Apply(*changes);
  return true;
}

void Follower::Apply(const Changes& changes) {
  state_.Apply(changes, context_.options,
               state_.Capacity(*share_, changes.end.live_count, holds_nothing_));
  MakeSnapshot();
}

void Follower::Maintain(std::span<const FoundDigests> found_batches, bool holds_nothing) {
  holds_nothing_ = holds_nothing;
  if (is_busy()) return;
  if (const std::optional<Compaction> compaction = compaction_.TakeResult())
    FinishCompaction(*compaction);
  const uint64_t capacity = state_.Capacity(*share_, state_.head.live_count, holds_nothing_);
  state_.known.Trim(capacity);
  if (!found_batches.empty()) state_.known.Admit(found_batches, capacity);
  if (snapshot_->base != state_.base ||
      (snapshot_->known != nullptr && snapshot_->known != state_.known.set())) {
    MakeSnapshot();
  }
  if (!is_compacting() && context_.clock.Now() >= compaction_due_at_ &&
      ShouldCompact(context_.options, *snapshot_)) {
    StartCompaction();
  }
}

void Follower::TakeSetsFrom(const Follower& other) {
  if (other.state_.known.set()->size() > state_.known.set()->size()) {
    state_.known = other.state_.known;
    holds_nothing_ = false;
  }
  if (state_.disk == nullptr) state_.disk = other.state_.disk;
  MakeSnapshot();
}

void Follower::DropDiskSet() {
  state_.disk = nullptr;
  MakeSnapshot();
}

ChangeRange Follower::RangeTo(const std::optional<Revision>& until, uint64_t most) const {
  const ServingOptions& options = context_.options;
  const uint64_t room =
      options.max_delta - std::min(options.max_delta, state_.delta.delta().size());
  // A load finds its catalog by name, so the first range also checks the identity (invariant 9).
  // After that, each range starts at a commit id that was confirmed for this catalog.
  return {head(), until, std::min(most, room), options.max_cache_bytes > 0 ? most : 0,
          snapshot_ == nullptr ? std::optional(identity_) : std::nullopt};
}

void Follower::StartBurst(const std::optional<Revision>& until) {
  auto work = [&context = context_, catalog = catalog_, share = share_, state = state_,
               holds_nothing = holds_nothing_,
               range = RangeTo(until, context_.options.max_delta)](const auto& finish) mutable {
    const StatusOr<Changes> changes = context.change_log.ReadChanges(catalog, range, context.stop);
    if (!changes.ok()) return finish(changes.status());
    state.Apply(*changes, context.options,
                state.Capacity(*share, changes->end.live_count, holds_nothing));
    finish(std::move(state));
  };
  burst_.Start(context_.jobs, std::move(work), wake_);
}

void Follower::StartCompaction() {
  const std::span<const Digest> added = state_.delta.digests();
  auto work = [base = state_.base,
               digests = std::vector(added.begin(), added.end())](const auto& finish) {
    auto builder = FilterBuilder::CopyOf(*base);
    const bool is_built = builder.ok() && (*builder)->Add(digests).ok();
    finish(Compaction{is_built ? FilterBuilder::Finish(*std::move(builder)) : nullptr,
                      digests.size()});
  };
  compaction_.Start(context_.jobs, std::move(work), wake_);
}

void Follower::FinishCompaction(const Compaction& compaction) {
  if (compaction.base == nullptr) {
    constexpr Duration kUntilMemoryMayBeFree = 10s;
    compaction_due_at_ = context_.clock.Now() + kUntilMemoryMayBeFree;
    return;
  }
  DeltaWriter added_meanwhile;
  added_meanwhile.Add(state_.delta.digests().subspan(compaction.digest_count));
  state_.base = compaction.base;
  state_.delta = std::move(added_meanwhile);
}

void Follower::MakeSnapshot() {
  history_->Add(head());
  snapshot_ = std::make_shared<const Snapshot>(
      Snapshot{.base = state_.base,
               .delta = state_.delta.delta(),
               .known = context_.options.max_cache_bytes > 0 ? state_.known.set() : nullptr,
               .disk = state_.disk,
               .writer_id = state_.known.writer_id(),
               .oldest_version = state_.oldest_version,
               .head = head(),
               .live_count = state_.head.live_count,
               .published_at = context_.clock.Now(),
               .history = history_});
}

}  // namespace artifact_bloom
