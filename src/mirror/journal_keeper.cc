#include "src/mirror/journal_keeper.h"

#include "src/util/log.h"

namespace artifact_bloom {

Status JournalKeeper::Advance(CatalogHead& head, const PollMark& mark, bool is_awaited) {
  if (const std::optional<Status> repaired = repair_.TakeResult()) {
    if (!repaired->ok() && *repaired != repair_error_) {
      LogWarning("catalog ", catalog_, ": reconcile failed: ", *repaired);
    }
    repair_error_ = *repaired;
    repair_due_at_ = context_.clock.Now() + backoff_.Next();
  }
  const auto is_ready = [&] {
    return !head.attachment || head.attachment->state == AttachmentState::kReady;
  };
  const bool is_pending = head.attachment && head.attachment->journal_pending;
  if (is_pending && is_ready() && !MayMaintain(head)) {
    WatchOthersSeal(head.attachment->seal_count, mark);
    return OkStatus();
  }
  last_poll_by_seal_count_.clear();
  if (is_pending && is_ready()) {
    // Each seal's own notification brings the next poll, so a busy table would be sealed nonstop.
    if (!is_awaited && mark.began < seal_due_at_) return OkStatus();
    seal_due_at_ = mark.began + context_.options.poll_interval * 3 / 4;
    AB_ASSIGN_OR_RETURN(head, context_.source.Seal(catalog_, context_.stop));
  }
  if (is_ready()) {
    covered_ = mark;
    repair_error_ = OkStatus();
    backoff_.Reset();
  } else if (MayMaintain(head) && head.attachment && head.attachment->blocker.empty()) {
    Repair();
  }
  return OkStatus();
}

std::string JournalKeeper::Obstacle(const CatalogHead& head) const {
  if (!head.attachment || head.attachment->state == AttachmentState::kReady) return "";
  if (!head.attachment->blocker.empty()) return head.attachment->blocker;
  if (!MayMaintain(head)) {
    return "this server may not reconcile; run 'artifact-bloom reconcile' or a server with the "
           "maintainer role";
  }
  return Cat(repair_error_);
}

bool JournalKeeper::MayMaintain(const CatalogHead& head) const {
  return head.can_maintain && !context_.options.read_only;
}

// The first seal to commit after a poll may have begun before it. The second cannot have.
void JournalKeeper::WatchOthersSeal(uint64_t seal_count, const PollMark& mark) {
  auto& polls = last_poll_by_seal_count_;
  polls.erase(polls.upper_bound(seal_count), polls.end());  // A restore turned the count back.
  polls[seal_count] = mark;
  while (polls.begin()->first + 2 <= seal_count) {
    covered_ = polls.begin()->second;
    polls.erase(polls.begin());
  }
}

void JournalKeeper::Repair() {
  if (repair_.is_running() || context_.clock.Now() < repair_due_at_) return;
  repair_.Start(
      context_.maintenance,
      [&context = context_, catalog = catalog_](const auto& finish) {
        finish(context.source.Repair(catalog, context.stop));
      },
      wake_);
}

}  // namespace artifact_bloom
