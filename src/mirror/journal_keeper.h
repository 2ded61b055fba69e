#pragma once

#include <functional>
#include <map>
#include <string>

#include "src/catalog/mirror.h"
#include "src/serving/poller.h"
#include "src/util/background_job.h"

namespace artifact_bloom {

struct MirrorOptions {
  // Whether to leave seals, repairs and audits to other servers.
  bool read_only = false;
  // Between the seals of a busy table that no reader waits for.
  Duration seal_interval = 75ms;
  // Zero: never.
  Duration audit_interval = 10s;
  // Those that this server feeds, which the database may not know yet.
  std::set<std::string> fed_catalogs;
};

// What the keepers of all attached catalogs share.
struct MirrorContext {
  MirrorOptions options;
  const Clock& clock;
  Mirror& mirror;
  Executor& brief_seals;
  Executor& patient_seals;
  Executor& repairs;
  Executor& audits;
  std::stop_token stop;
};

struct MirrorReport {
  Attachment attachment;
  // What keeps the catalog from being ready, sealed or audited. May be empty.
  std::string problem;
  // Every write that the table had by then is in a version.
  TimePoint covered_at;
  uint64_t audited_rows = 0;
  uint64_t audit_mismatches = 0;
};

// Seals, repairs and audits one attached catalog, each as a job, and knows how much of its table's
// history the versions cover. Not thread-safe.
class JournalKeeper {
 public:
  // `wake` asks for a poll of the catalog, from any thread.
  JournalKeeper(const MirrorContext& context, std::string catalog, std::function<void()> wake);

  // Call this before each poll begins: a poll shows the work of a seal only if it began after that
  // seal had ended.
  void CollectJobs();
  // `is_awaited` says that a reader waits until this poll is covered.
  Coverage Advance(const CatalogHead& head, const Attachment& attachment, const PollMark& mark,
                   bool is_awaited);

  MirrorReport Report() const;

 private:
  struct Seal {
    // The last poll before it began.
    PollMark after;
    StatusOr<uint64_t> version;
    bool was_slow = false;
  };

  bool MayMaintain() const { return attachment_.can_maintain && !context_.options.read_only; }
  Coverage AdvanceReady(const CatalogHead& head, const PollMark& mark);
  Coverage AdvanceNotReady();
  void WatchOthersSeal(const PollMark& mark);
  std::string Obstacle() const;
  void LogChange(const Attachment& now) const;
  void StartSeal(const PollMark& mark);
  void StartRepair();
  void StartAudit();

  const MirrorContext& context_;
  const std::string catalog_;
  const std::function<void()> wake_;
  const TimePoint created_at_;

  // As the last poll saw it.
  Attachment attachment_{.state = AttachmentState::kReady};
  PollMark covered_;
  // The newest poll for which a reader waits.
  uint64_t awaited_sequence_ = 0;

  BackgroundJob<Seal> seal_;
  std::optional<Seal> ended_seal_;
  Pace seal_pace_ = Pace::kBrief;
  TimePoint seal_due_at_ = kLongAgo;
  Status seal_error_;
  std::map<uint64_t, PollMark> last_poll_by_seal_count_;

  BackgroundJob<Status> repair_;
  TimePoint repair_due_at_ = kLongAgo;
  Backoff repair_backoff_{100ms, 10s};
  Status repair_error_;

  BackgroundJob<StatusOr<AuditResult>> audit_;
  TimePoint audit_began_;
  TimePoint audit_due_at_;
  AuditResult audited_;
  Status audit_error_;
};

}  // namespace artifact_bloom
