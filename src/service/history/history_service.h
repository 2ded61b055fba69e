#pragma once

#include "src/service/history/paging_sessions.h"
#include "src/service/history/scan.h"
#include "src/service/read/existence_service.h"

namespace artifact_bloom {

struct WatchQuery {
  std::string catalog;
  uint64_t since_version = 0;
  std::optional<CommitId> since_commit_id;
  bool stop_at_head = false;
  CallLimits limits;
};

// Streams a catalog's digests (export) and its changes (watch), and reads its log, for any front
// end. All of them need the role write, since a reader may only ask about digests that it can name.
// Thread-safe. No call blocks, and `done` may run on any thread.
class HistoryService {
 public:
  template <typename Session>
  using Callback = std::function<void(const StatusOr<std::shared_ptr<Session>>&)>;

  HistoryService(ExistenceService& existence, const Registry& registry,
                 HistoryReader& history_reader, Threads& threads, const Clock& clock)
      : existence_(existence),
        readers_(threads.short_reads, /*most_at_once=*/3),
        context_{history_reader, registry, clock, readers_, budget_, is_closing_} {}

  // Exports the version at which a read with this query would be answered. The query has no
  // digests.
  void BeginExport(const Caller& caller, ExistsQuery query, const Callback<ExportSession>& done);
  void BeginWatch(const Caller& caller, WatchQuery query, const Callback<WatchSession>& done);
  // One step of a scan, at the latest version.
  void Scan(const Caller& caller, const ScanQuery& query,
            const std::function<void(const StatusOr<ScanPage>&)>& done);
  // As HistoryReader::ReadLog. It also answers for a catalog that was dropped lately.
  void ReadLog(const Caller& caller, const std::string& catalog, uint64_t below, uint64_t most,
               const CallLimits& limits,
               const std::function<void(const StatusOr<std::vector<LogEntry>>&)>& done);

  // Ends the watches that would go on for ever.
  void Close() { is_closing_ = true; }

 private:
  void ResumeWatch(const Caller& caller, const WatchQuery& query,
                   std::optional<uint64_t> last_version, const Callback<WatchSession>& done);
  std::shared_ptr<RecentChanges> RecentChangesOf(const std::string& catalog);

  ExistenceService& existence_;
  Mutex mutex_;
  // By catalog. Each lives as long as a watcher has it.
  std::map<std::string, std::weak_ptr<RecentChanges>> recent_changes_ ABSL_GUARDED_BY(mutex_);
  KeyedQueue readers_;
  // For the pages that wait for their clients. It is separate from the requests' budget, so that
  // slow watchers cannot use that up.
  RequestBudget budget_{32 << 20};
  std::atomic<bool> is_closing_ = false;
  const PagingContext context_;
};

}  // namespace artifact_bloom
