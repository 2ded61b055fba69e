#include "src/service/history/history_service.h"

namespace artifact_bloom {

// Exports and watches begin with a read of no digests. It chooses and confirms the version by the
// same rules as any other read.
void HistoryService::BeginExport(const Caller& caller, ExistsQuery query,
                                 const Callback<ExportSession>& done) {
  query.catalog = CatalogOrDefault(query.catalog);
  if (const Status permitted = caller.Permit(query.catalog, Role::kWrite); !permitted.ok())
    return done(permitted);
  existence_.ExistsAsync(caller, query, [=, this](const StatusOr<Answers>& read) {
    if (!read.ok()) return done(read.status());
    done(std::make_shared<ExportSession>(context_, caller, read->algorithm,
                                         PageRequest{query.catalog, read->revision}, query.limits));
  });
}

void HistoryService::BeginWatch(const Caller& caller, WatchQuery query,
                                const Callback<WatchSession>& done) {
  query.catalog = CatalogOrDefault(query.catalog);
  if (const Status permitted = caller.Permit(query.catalog, Role::kWrite); !permitted.ok())
    return done(permitted);
  existence_.ExistsAsync(
      caller,
      {.catalog = query.catalog,
       .consistency = {Consistency::Mode::kLatest},
       .limits = query.limits},
      [=, this](const StatusOr<Answers>& head) {
        if (!head.ok()) return done(head.status());
        ResumeWatch(caller, query,
                    query.stop_at_head ? std::optional(head->revision.version) : std::nullopt,
                    done);
      });
}

void HistoryService::Scan(const Caller& caller, const ScanQuery& query,
                          const std::function<void(const StatusOr<ScanPage>&)>& done) {
  Status allowed = caller.Permit(query.catalog, Role::kWrite);
  if (allowed.ok()) allowed = caller.Charge(query.count);
  if (!allowed.ok()) return done(allowed);
  existence_.ExistsAsync(
      Caller(),
      {.catalog = query.catalog,
       .consistency = {Consistency::Mode::kLatest},
       .limits = query.limits},
      [=, this](const StatusOr<Answers>& head) {
        if (!head.ok()) return done(head.status());
        readers_.Post(query.catalog, [=, this] {
          done(ReadScanPage(context_.history_reader, query, head->revision, head->algorithm));
        });
      });
}

void HistoryService::ReadLog(
    const Caller& caller, const std::string& catalog, uint64_t below, uint64_t most,
    const CallLimits& limits,
    const std::function<void(const StatusOr<std::vector<LogEntry>>&)>& done) {
  const std::string name = CatalogOrDefault(catalog);
  Status allowed = caller.Permit(name, Role::kWrite);
  if (allowed.ok()) allowed = CheckCatalogName(name);
  if (allowed.ok()) allowed = caller.Charge(1);
  if (!allowed.ok()) return done(allowed);
  readers_.Post(name,
                [=, this] { done(context_.history_reader.ReadLog(name, below, most, limits)); });
}

std::shared_ptr<RecentChanges> HistoryService::RecentChangesOf(const std::string& catalog) {
  const MutexLock lock(mutex_);
  std::shared_ptr<RecentChanges> recent = recent_changes_[catalog].lock();
  if (recent != nullptr) return recent;
  std::erase_if(recent_changes_, [](const auto& entry) { return entry.second.expired(); });
  recent_changes_[catalog] = recent = std::make_shared<RecentChanges>(context_.clock);
  return recent;
}

void HistoryService::ResumeWatch(const Caller& caller, const WatchQuery& query,
                                 std::optional<uint64_t> last_version,
                                 const Callback<WatchSession>& done) {
  const Consistency since{Consistency::Mode::kAtVersion, query.since_version,
                          query.since_commit_id};
  // The caller has paid for the call already.
  existence_.ExistsAsync(
      Caller(), {.catalog = query.catalog, .consistency = since, .limits = query.limits},
      [=, this](const StatusOr<Answers>& start) {
        if (!start.ok()) return done(start.status());
        done(std::make_shared<WatchSession>(
            context_, caller, start->algorithm, PageRequest{query.catalog, start->revision},
            query.limits, last_version, RecentChangesOf(query.catalog)));
      });
}

}  // namespace artifact_bloom
