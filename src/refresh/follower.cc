#include "src/refresh/follower.h"

#include <utility>

#include "src/filter/filter_builder.h"
#include "src/refresh/rebuild_policy.h"

namespace artifact_bloom {

Follower::Follower(const ServingContext& context, std::string catalog, Contents contents,
                   std::function<void()> wake)
    : context_(context),
      catalog_(std::move(catalog)),
      wake_(std::move(wake)),
      contents_(std::move(contents)) {
  MakeSnapshot();
}

StatusOr<bool> Follower::CatchUp() {
  if (is_busy()) {
    std::optional<StatusOr<Contents>> followed = burst_.TakeResult();
    if (!followed) return false;
    AB_ASSIGN_OR_RETURN(contents_, *std::move(followed));
    MakeSnapshot();
    // During a long import this is the only moment at which the follower is not busy.
    Compact();
  }
  const ServingOptions& options = context_.options;
  const StatusOr<Changes> changes = context_.change_log.ReadChanges(
      catalog_, contents_.RangeTo(std::nullopt, options.quick_changes, options), context_.stop);
  if (contents_.AreTooMany(changes)) {
    StartCatchingUp(burst_, context_, catalog_, contents_, wake_);
    return false;
  }
  AB_RETURN_IF_ERROR(changes.status());
  Apply(*changes);
  return true;
}

void Follower::Apply(const Changes& changes) {
  contents_.Apply(changes, context_.options);
  MakeSnapshot();
}

void Follower::Compact() {
  if (const auto compaction = compaction_.TakeResult()) FinishCompaction(*compaction);
  if (!is_compacting() && context_.clock.Now() >= compaction_due_at_) StartCompaction();
}

void Follower::DropExactSet() {
  contents_.exact = nullptr;
  MakeSnapshot();
}

void Follower::StartCompaction() {
  if (puts_off_compaction_ && contents_.delta.delta().size() < context_.options.max_delta / 2)
    return;
  const bool is_filter_due = ShouldCompactFilter(context_.options, *snapshot_);
  const bool is_set_due = !puts_off_compaction_ && ShouldCompactSet(*snapshot_);
  if (!is_filter_due && !is_set_due) return;
  const auto added = is_filter_due ? contents_.delta.digests() : std::span<const Digest>();
  auto compact = [base = contents_.base, digests = std::vector(added.begin(), added.end()),
                  exact = is_set_due ? contents_.exact : nullptr]() -> StatusOr<Compaction> {
    Compaction compaction{.digest_count = digests.size()};
    if (!digests.empty()) {
      AB_ASSIGN_OR_RETURN(auto builder, FilterBuilder::CopyOf(*base));
      AB_RETURN_IF_ERROR(builder->Add(digests));
      compaction.base = FilterBuilder::Finish(std::move(builder));
    }
    if (exact != nullptr) {
      AB_ASSIGN_OR_RETURN(compaction.exact, exact->Compacted());
    }
    return compaction;
  };
  compaction_.Start(context_.threads.short_reads, std::move(compact), wake_);
}

void Follower::FinishCompaction(const StatusOr<Compaction>& compaction) {
  if (!compaction.ok()) {
    // There was no memory for the copy. Without it reads are slower, and as correct.
    constexpr Duration kUntilMemoryMayBeFree = 10s;
    compaction_due_at_ = context_.clock.Now() + kUntilMemoryMayBeFree;
    return;
  }
  if (compaction->base != nullptr) {
    DeltaWriter added_meanwhile;
    added_meanwhile.Add(contents_.delta.digests().subspan(compaction->digest_count));
    contents_.base = compaction->base;
    contents_.delta = std::move(added_meanwhile);
  }
  if (compaction->exact != nullptr && contents_.exact != nullptr)
    contents_.exact = compaction->exact->CaughtUpWith(*contents_.exact);
  MakeSnapshot();
}

void Follower::MakeSnapshot() {
  history_->Add(head().revision);
  snapshot_ = std::make_shared<const Snapshot>(Snapshot{.base = contents_.base,
                                                        .delta = contents_.delta.delta(),
                                                        .exact = contents_.exact,
                                                        .saved = contents_.saved,
                                                        .oldest_version = contents_.oldest_version,
                                                        .head = head().revision,
                                                        .live_count = head().live_count,
                                                        .published_at = context_.clock.Now(),
                                                        .history = history_});
}

void StartCatchingUp(BackgroundJob<StatusOr<Contents>>& job, const ServingContext& context,
                     const std::string& catalog, Contents contents, std::function<void()> wake) {
  auto catch_up = [&context, catalog,
                   contents = std::move(contents)]() mutable -> StatusOr<Contents> {
    const ServingOptions& options = context.options;
    AB_ASSIGN_OR_RETURN(
        const Changes changes,
        context.change_log.ReadChanges(
            catalog, contents.RangeTo(std::nullopt, options.max_delta, options), context.stop));
    contents.Apply(changes, options);
    return std::move(contents);
  };
  job.Start(context.threads.short_reads, std::move(catch_up), std::move(wake));
}

}  // namespace artifact_bloom
