#pragma once

#include <functional>
#include <map>
#include <string>

#include "src/catalog/attachment_store.h"
#include "src/catalog/head_store.h"
#include "src/refresh/poller.h"
#include "src/util/background_job.h"
#include "src/util/threads.h"

namespace artifact_bloom {

struct AttachmentOptions {
  // Whether to leave flushes, reconciles and audits to other servers.
  bool read_only = false;
  // The time between two flushes of a busy table, unless a `latest` read is waiting.
  Duration flush_interval = 75ms;
  // Zero: never.
  Duration audit_interval = 10s;
};

// What the keepers of all attached catalogs share.
struct AttachmentContext {
  AttachmentOptions options;
  const Clock& clock;
  AttachmentStore& attachment_store;
  Threads& threads;
  std::stop_token stop;
};

struct AttachmentReport {
  Attachment attachment;
  // Why the catalog is not ready, or why its flushes or audits fail. It may be empty.
  std::string problem;
  // Every write that the table had by then is in a version.
  TimePoint current_as_of;
  uint64_t audited_rows = 0;
  uint64_t audit_mismatches = 0;
};

// Keeps one attached catalog equal to its table: it flushes the journal, reconciles the catalog
// when that is dirty, and audits it, each as a job. It also works out how fresh each head is, which
// `latest` reads depend on (invariant 6). Not thread-safe: AttachmentKeeper calls it under its
// mutex.
class JournalKeeper {
 public:
  // `wake` asks for a poll of the catalog, from any thread.
  JournalKeeper(const AttachmentContext& context, std::string catalog, std::function<void()> wake);

  // Takes the results of the jobs that have ended. Call it before each poll begins, since a poll
  // shows the work of a flush only if it began after that flush had ended.
  void CollectJobs();
  // Acts on what a poll has read, and says how fresh the head is. `is_awaited` says that a `latest`
  // read is waiting for this poll.
  Freshness Advance(const CatalogHead& head, const Attachment& attachment, const PollStart& start,
                    bool is_awaited);

  AttachmentReport Report() const;

 private:
  // The result of one flush.
  struct Flush {
    // The last poll that began before the flush did.
    PollStart after;
    StatusOr<uint64_t> version;
    bool was_slow = false;
  };

  bool MayMaintain() const { return attachment_.can_maintain && !context_.options.read_only; }
  Freshness AdvanceReady(const CatalogHead& head, const PollStart& start);
  Freshness AdvanceNotReady();
  void WatchOthersFlush(const PollStart& start);
  std::string Obstacle() const;
  void LogChange(const Attachment& now) const;
  void StartFlush(const PollStart& start);
  void StartRepair();
  void StartAudit();

  const AttachmentContext& context_;
  const std::string catalog_;
  const std::function<void()> wake_;
  const TimePoint created_at_;

  // As the last poll saw it.
  Attachment attachment_{.state = AttachmentState::kReady};
  PollStart current_as_of_;
  // The number of the newest poll for which a read is waiting.
  uint64_t awaited_sequence_ = 0;

  BackgroundJob<Flush> flush_;
  std::optional<Flush> ended_flush_;
  Timeouts flush_timeouts_ = Timeouts::kShort;
  TimePoint flush_due_at_ = kLongAgo;
  Status flush_error_;
  std::map<uint64_t, PollStart> last_poll_by_flush_count_;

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
