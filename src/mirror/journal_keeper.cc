#include "src/mirror/journal_keeper.h"

#include <utility>

#include "src/util/log.h"

namespace artifact_bloom {
namespace {

// Stores the outcome of a job, and logs a failure unless it is the same as the last time.
void NoteOutcome(const std::string& catalog, const Status& outcome, Status& last) {
  if (!outcome.ok() && outcome != last && !absl::IsCancelled(outcome)) {
    LogWarning("catalog ", catalog, ": ", outcome);
  }
  last = outcome;
}

}  // namespace

JournalKeeper::JournalKeeper(const MirrorContext& context, std::string catalog,
                             std::function<void()> wake)
    : context_(context),
      catalog_(std::move(catalog)),
      wake_(std::move(wake)),
      created_at_(context.clock.Now()),
      audit_due_at_(created_at_ + (context.options.audit_interval / 2) +
                    Jitter(context.options.audit_interval / 2)) {}

void JournalKeeper::CollectJobs() {
  const TimePoint now = context_.clock.Now();
  if (std::optional<Seal> seal = seal_.TakeResult()) ended_seal_ = std::move(seal);
  if (const std::optional<Status> repaired = repair_.TakeResult()) {
    NoteOutcome(catalog_, WithContext(*repaired, "reconcile failed"), repair_error_);
    repair_due_at_ = now + repair_backoff_.Next();
  }
  if (const std::optional<StatusOr<AuditResult>> audit = audit_.TakeResult()) {
    // The table is often locked for a moment, and the next audit will do as well.
    if (!HasCause(audit->status(), Cause::kLocked)) {
      NoteOutcome(catalog_, WithContext(audit->status(), "audit failed"), audit_error_);
    }
    audited_.sampled_rows += audit->value_or(AuditResult()).sampled_rows;
    audited_.mismatches += audit->value_or(AuditResult()).mismatches;
    // Even of a table that is slow to read, audits take a hundredth of the time at most.
    constexpr int kRestPerAudit = 100;
    audit_due_at_ =
        now + std::max(context_.options.audit_interval, kRestPerAudit * (now - audit_began_));
  }
}

Coverage JournalKeeper::Advance(const CatalogHead& head, const Attachment& attachment,
                                const PollMark& mark, bool is_awaited) {
  LogChange(attachment);
  attachment_ = attachment;
  if (is_awaited) awaited_sequence_ = mark.sequence;
  return attachment.state == AttachmentState::kReady ? AdvanceReady(head, mark) : AdvanceNotReady();
}

Coverage JournalKeeper::AdvanceReady(const CatalogHead& head, const PollMark& mark) {
  repair_error_ = OkStatus();
  repair_backoff_.Reset();
  Status failure;
  if (const std::optional<Seal> seal = std::exchange(ended_seal_, std::nullopt)) {
    // The seal took all that was committed when it began. A lower head is of another history.
    if (seal->version.ok() && *seal->version <= head.revision.version &&
        seal->after.sequence > covered_.sequence) {
      covered_ = seal->after;
    }
    if (seal_pace_ == Pace::kBrief && NeedsPatience(seal->version.status())) {
      seal_due_at_ = kLongAgo;
    } else {
      failure = WithContext(seal->version.status(), "sealing failed");
      NoteOutcome(catalog_, failure, seal_error_);
    }
    seal_pace_ =
        seal->was_slow || NeedsPatience(seal->version.status()) ? Pace::kPatient : Pace::kBrief;
  }

  if (!attachment_.journal_pending) {
    covered_ = mark;
    last_poll_by_seal_count_.clear();
    seal_error_ = OkStatus();
  } else if (!MayMaintain()) {
    WatchOthersSeal(mark);
  } else if (!failure.ok()) {
    awaited_sequence_ = 0;  // Those readers are told of the failure.
  } else if (!seal_.is_running() &&
             (awaited_sequence_ > covered_.sequence || mark.began >= seal_due_at_)) {
    StartSeal(mark);
  }
  if (MayMaintain()) StartAudit();
  return {.through = covered_,
          .can_trail = true,
          .why_not = WithContext(failure, "catalog ", catalog_)};
}

Coverage JournalKeeper::AdvanceNotReady() {
  ended_seal_.reset();
  last_poll_by_seal_count_.clear();
  if (MayMaintain() && attachment_.blocker.empty()) StartRepair();
  const std::string obstacle = Obstacle();
  return {.through = covered_,
          .can_trail = true,
          .why_not = Unavailable(
              "catalog ", catalog_, " is ", NameOf(attachment_.state), ": ",
              obstacle.empty() ? "it is being compared with its table; try again" : obstacle),
          .is_void = true};
}

MirrorReport JournalKeeper::Report() const {
  const bool is_ready = attachment_.state == AttachmentState::kReady;
  return {attachment_, is_ready ? Cat(seal_error_.ok() ? audit_error_ : seal_error_) : Obstacle(),
          std::max(covered_.began, created_at_), audited_.sampled_rows, audited_.mismatches};
}

// The first seal to commit after a poll may have begun before it. The second cannot have.
void JournalKeeper::WatchOthersSeal(const PollMark& mark) {
  constexpr uint64_t kSealsThatCover = 2;
  const uint64_t seal_count = attachment_.seal_count;
  auto& polls = last_poll_by_seal_count_;
  polls.erase(polls.upper_bound(seal_count), polls.end());  // A restore turned the count back.
  polls[seal_count] = mark;
  while (polls.begin()->first + kSealsThatCover <= seal_count) {
    covered_ = polls.begin()->second;
    polls.erase(polls.begin());
  }
}

// Why a catalog that is filling or dirty does not become ready, or empty.
std::string JournalKeeper::Obstacle() const {
  if (!attachment_.blocker.empty()) return attachment_.blocker;
  if (!MayMaintain()) {
    return "this server may not reconcile; run 'artifact-bloom reconcile' or a server with the "
           "maintainer role";
  }
  return Cat(repair_error_);
}

void JournalKeeper::LogChange(const Attachment& now) const {
  if (now.state == attachment_.state) return;
  if (now.state == AttachmentState::kDirty) {
    LogWarning("catalog ", catalog_, " is dirty, and cannot be read: ", now.dirty_reason);
  } else {
    LogInfo("catalog ", catalog_, " is ", NameOf(now.state));
  }
}

void JournalKeeper::StartSeal(const PollMark& mark) {
  // Each seal brings the next poll, so without this a busy table would be sealed nonstop.
  seal_due_at_ = mark.began + context_.options.seal_interval;
  auto work = [&context = context_, catalog = catalog_, mark,
               pace = seal_pace_](const auto& finish) {
    constexpr Duration kSlow = 500ms;
    const TimePoint began = context.clock.Now();
    StatusOr<uint64_t> version = context.mirror.Seal(catalog, pace, context.stop);
    finish(Seal{mark, std::move(version), context.clock.Now() - began > kSlow});
  };
  seal_.Start(seal_pace_ == Pace::kBrief ? context_.brief_seals : context_.patient_seals,
              std::move(work), wake_);
}

void JournalKeeper::StartRepair() {
  if (repair_.is_running() || context_.clock.Now() < repair_due_at_) return;
  auto work = [&context = context_, catalog = catalog_](const auto& finish) {
    finish(context.mirror.Repair(catalog, context.stop));
  };
  repair_.Start(context_.repairs, std::move(work), wake_);
}

void JournalKeeper::StartAudit() {
  const TimePoint now = context_.clock.Now();
  if (audit_.is_running() || now < audit_due_at_ || context_.options.audit_interval == 0s) return;
  audit_began_ = now;
  auto work = [&context = context_, catalog = catalog_](const auto& finish) {
    finish(context.mirror.Audit(catalog, context.stop));
  };
  audit_.Start(context_.audits, std::move(work), wake_);
}

}  // namespace artifact_bloom
