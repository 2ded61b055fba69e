#include "src/serving/follower.h"

#include <utility>

#include "src/filter/filter_builder.h"
#include "src/serving/rescan_policy.h"

namespace artifact_bloom {

Follower::Follower(const CoordinatorContext& context, std::string catalog,
                   const LabelledFilter& base)
    : context_(context),
      catalog_(std::move(catalog)),
      snapshot_(std::make_shared<const Snapshot>(Snapshot{
          .base = base.filter, .oldest_version = base.revision.version, .head = base.revision})) {}

Status Follower::CatchUp() {
  const uint64_t room = context_.options.max_delta - delta_.digests().size();
  AB_ASSIGN_OR_RETURN(const Changes changes,
                      context_.source.ReadChanges(catalog_, snapshot_->head, room, context_.stop));
  delta_.Add(changes.added);
  auto next = std::make_shared<Snapshot>(*snapshot_);
  next->delta = delta_.delta();
  next->head = changes.head;
  if (ShouldFold(context_.options, *next)) Fold(*next);
  next->published_at = context_.clock.Now();
  snapshot_ = std::move(next);
  live_count_ = changes.live_count;
  added_total_ = changes.added_total;
  return OkStatus();
}

// Without memory for the copy, the delta stays: it is slower, and as correct.
void Follower::Fold(Snapshot& snapshot) {
  auto builder = FilterBuilder::CopyOf(*snapshot.base);
  if (!builder.ok() || !(*builder)->Add(delta_.digests()).ok()) return;
  snapshot.base = FilterBuilder::Finish(*std::move(builder));
  snapshot.delta = {};
  delta_ = {};
}

}  // namespace artifact_bloom
