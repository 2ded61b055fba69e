#include "src/serving/follower.h"

#include <utility>

#include "src/filter/filter_builder.h"
#include "src/serving/rescan_policy.h"

namespace artifact_bloom {

void Follower::State::Apply(const Changes& changes, uint64_t capacity) {
  if (base != nullptr) {
    delta.Add(changes.added);
    delta.Add(changes.fleeting);
  }
  known.Follow(changes, capacity);
  head = changes.end;
}

Follower::Follower(const ServingContext& context, std::string catalog,
                   std::shared_ptr<CacheBudget::Share> share, Loaded loaded,
                   std::function<void()> wake)
    : context_(context),
      catalog_(std::move(catalog)),
      share_(std::move(share)),
      wake_(std::move(wake)),
      state_{.base = std::move(loaded.filter),
             .known = KnownSetWriter(std::move(loaded.known), loaded.revision.version),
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
  state_.Apply(changes, Capacity(changes.end.live_count));
  MakeSnapshot();
}

void Follower::Tend(std::span<const Sighting> sightings, bool holds_nothing) {
  holds_nothing_ = holds_nothing;
  if (is_busy()) return;
  if (const std::optional<Fold> fold = fold_.TakeResult()) FinishFold(*fold);
  const uint64_t capacity = Capacity(state_.head.live_count);
  state_.known.Trim(capacity);
  if (!sightings.empty()) state_.known.Admit(sightings, capacity);
  if (snapshot_->base != state_.base ||
      (snapshot_->known != nullptr && snapshot_->known != state_.known.set())) {
    MakeSnapshot();
  }
  if (!is_folding() && context_.clock.Now() >= fold_due_at_ &&
      ShouldFold(context_.options, *snapshot_)) {
    StartFold();
  }
}

void Follower::TakeLargerKnownSet(const Follower& other) {
  if (other.state_.known.set()->size() <= state_.known.set()->size()) return;
  state_.known = other.state_.known;
  holds_nothing_ = false;
  MakeSnapshot();
}

ChangeRange Follower::RangeTo(const std::optional<Revision>& until, uint64_t most) const {
  const ServingOptions& options = context_.options;
  const uint64_t room =
      options.max_delta - std::min(options.max_delta, state_.delta.delta().size());
  return {head(), until, std::min(most, room), options.max_cache_bytes > 0 ? most : 0};
}

uint64_t Follower::Capacity(uint64_t live_count) const {
  const uint64_t capacity = share_->Claim(live_count);
  return holds_nothing_ ? 0 : capacity;
}

void Follower::StartBurst(const std::optional<Revision>& until) {
  auto work = [&context = context_, catalog = catalog_, share = share_, state = state_,
               holds_nothing = holds_nothing_,
               range = RangeTo(until, context_.options.max_delta)](const auto& finish) mutable {
    const StatusOr<Changes> changes = context.change_log.ReadChanges(catalog, range, context.stop);
    if (!changes.ok()) return finish(changes.status());
    state.Apply(*changes, holds_nothing ? 0 : share->Claim(changes->end.live_count));
    finish(std::move(state));
  };
  burst_.Start(context_.jobs, std::move(work), wake_);
}

void Follower::StartFold() {
  const std::span<const Digest> added = state_.delta.digests();
  auto work = [base = state_.base,
               digests = std::vector(added.begin(), added.end())](const auto& finish) {
    auto builder = FilterBuilder::CopyOf(*base);
    const bool is_built = builder.ok() && (*builder)->Add(digests).ok();
    finish(Fold{is_built ? FilterBuilder::Finish(*std::move(builder)) : nullptr, digests.size()});
  };
  fold_.Start(context_.jobs, std::move(work), wake_);
}

void Follower::FinishFold(const Fold& fold) {
  if (fold.base == nullptr) {
    constexpr Duration kUntilMemoryMayBeFree = 10s;
    fold_due_at_ = context_.clock.Now() + kUntilMemoryMayBeFree;
    return;
  }
  DeltaWriter added_meanwhile;
  added_meanwhile.Add(state_.delta.digests().subspan(fold.digest_count));
  state_.base = fold.base;
  state_.delta = std::move(added_meanwhile);
}

void Follower::MakeSnapshot() {
  snapshot_ = std::make_shared<const Snapshot>(
      Snapshot{.base = state_.base,
               .delta = state_.delta.delta(),
               .known = context_.options.max_cache_bytes > 0 ? state_.known.set() : nullptr,
               .lineage = state_.known.lineage(),
               .oldest_version = state_.oldest_version,
               .head = head(),
               .live_count = state_.head.live_count,
               .published_at = context_.clock.Now()});
}

}  // namespace artifact_bloom
