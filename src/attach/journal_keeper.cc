#include "src/attach/journal_keeper.h"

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

JournalKeeper::JournalKeeper(const AttachmentContext& context, std::string catalog,
                             std::function<void()> wake)
    : context_(context),
      catalog_(std::move(catalog)),
      wake_(std::move(wake)),
      created_at_(context.clock.Now()),
      audit_due_at_(created_at_ + (context.options.audit_interval / 2) +
                    Jitter(context.options.audit_interval / 2)) {}

void JournalKeeper::CollectJobs() {
  const TimePoint now = context_.clock.Now();
  if (std::optional<Flush> flush = flush_.TakeResult()) ended_flush_ = std::move(flush);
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

Freshness JournalKeeper::Advance(const CatalogHead& head, const Attachment& attachment,
                                 const PollStart& start, bool is_awaited) {
  LogChange(attachment);
  attachment_ = attachment;
  if (is_awaited) awaited_sequence_ = start.sequence;
  return attachment.state == AttachmentState::kReady ? AdvanceReady(head, start)
                                                     : AdvanceNotReady();
}

Freshness JournalKeeper::AdvanceReady(const CatalogHead& head, const PollStart& start) {
  repair_error_ = OkStatus();
  repair_backoff_.Reset();
  Status failure;
  if (const std::optional<Flush> flush = std::exchange(ended_flush_, std::nullopt)) {
    // The flush took every journal row that was committed when it began. If the head is below the
    // version that it made, a restore has lost that version.
    if (flush->version.ok() && *flush->version <= head.revision.version &&
        flush->after.sequence > current_as_of_.sequence) {
      current_as_of_ = flush->after;
    }
    if (flush_timeouts_ == Timeouts::kShort && NeedsLongTimeouts(flush->version.status())) {
      flush_due_at_ = kLongAgo;
    } else {
      failure = WithContext(flush->version.status(), "flushing the journal failed");
      NoteOutcome(catalog_, failure, flush_error_);
    }
    flush_timeouts_ = flush->was_slow || NeedsLongTimeouts(flush->version.status())
                          ? Timeouts::kLong
                          : Timeouts::kShort;
  }

  if (!attachment_.journal_pending) {
    current_as_of_ = start;
    last_poll_by_flush_count_.clear();
    flush_error_ = OkStatus();
  } else if (!MayMaintain()) {
    WatchOthersFlush(start);
  } else if (!failure.ok()) {
    awaited_sequence_ = 0;  // Those readers are told of the failure.
  } else if (!flush_.is_running() &&
             (awaited_sequence_ > current_as_of_.sequence || start.began >= flush_due_at_)) {
    StartFlush(start);
  }
  if (MayMaintain()) StartAudit();
  return {.current_as_of = current_as_of_,
          .can_lag = true,
          .obstacle = WithContext(failure, "catalog ", catalog_)};
}

Freshness JournalKeeper::AdvanceNotReady() {
  ended_flush_.reset();
  last_poll_by_flush_count_.clear();
  if (MayMaintain() && attachment_.blocker.empty()) StartRepair();
  const std::string obstacle = Obstacle();
  return {.current_as_of = current_as_of_,
          .can_lag = true,
          .obstacle = Unavailable(
              "catalog ", catalog_, " is ", NameOf(attachment_.state), ": ",
              obstacle.empty() ? "it is being compared with its table; try again" : obstacle),
          .is_unreadable = true};
}

AttachmentReport JournalKeeper::Report() const {
  const bool is_ready = attachment_.state == AttachmentState::kReady;
  return {attachment_, is_ready ? Cat(flush_error_.ok() ? audit_error_ : flush_error_) : Obstacle(),
          std::max(current_as_of_.began, created_at_), audited_.sampled_rows, audited_.mismatches};
}

// A server that may not flush learns how fresh the head is by counting the flushes of others. The
// first one to commit after a poll may have begun before that poll, but the second cannot have.
void JournalKeeper::WatchOthersFlush(const PollStart& start) {
  constexpr uint64_t kFlushesUntilCurrent = 2;
  const uint64_t flush_count = attachment_.flush_count;
  auto& polls = last_poll_by_flush_count_;
  polls.erase(polls.upper_bound(flush_count), polls.end());  // A restore turned the count back.
  polls[flush_count] = start;
  while (polls.begin()->first + kFlushesUntilCurrent <= flush_count) {
    current_as_of_ = polls.begin()->second;
    polls.erase(polls.begin());
  }
}

// Why a catalog that is filling or dirty does not become ready, or empty.
std::string JournalKeeper::Obstacle() const {
  if (!attachment_.blocker.empty()) return attachment_.blocker;
  if (!MayMaintain()) {
    return Cat("this server may not reconcile; run 'artifact-bloom reconcile --catalog ", catalog_,
               "' or a server with the maintainer role");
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

void JournalKeeper::StartFlush(const PollStart& start) {
  // Each flush brings the next poll, so without this a busy table would be flushed nonstop.
  flush_due_at_ = start.began + context_.options.flush_interval;
  auto work = [&context = context_, catalog = catalog_, start, timeouts = flush_timeouts_] {
    constexpr Duration kSlow = 500ms;
    const TimePoint began = context.clock.Now();
    StatusOr<uint64_t> version = context.attachment_store.Flush(catalog, timeouts, context.stop);
    return Flush{start, std::move(version), context.clock.Now() - began > kSlow};
  };
  flush_.Start(
      flush_timeouts_ == Timeouts::kShort ? context_.threads.flushes : context_.threads.lock_waits,
      std::move(work), wake_);
}

void JournalKeeper::StartRepair() {
  if (repair_.is_running() || context_.clock.Now() < repair_due_at_) return;
  auto work = [&context = context_, catalog = catalog_] {
    return context.attachment_store.Repair(catalog, context.stop);
  };
  repair_.Start(context_.threads.scans, std::move(work), wake_);
}

void JournalKeeper::StartAudit() {
  const TimePoint now = context_.clock.Now();
  if (audit_.is_running() || now < audit_due_at_ || context_.options.audit_interval == 0s) return;
  audit_began_ = now;
  auto work = [&context = context_, catalog = catalog_] {
    return context.attachment_store.Audit(catalog, context.stop);
  };
  audit_.Start(context_.threads.scans, std::move(work), wake_);
}

}  // namespace artifact_bloom
