#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <set>
#include <vector>

#include "src/service/services.h"
#include "tests/support/samples.h"

namespace artifact_bloom {

// Catalogs in memory, with counters and switches for faults. tests/conformance holds it to the same
// behaviour as PostgreSQL. Thread-safe.
class FakeDatabase final : public ExactLookup,
                           public ChangeLog,
                           public CatalogWriter,
                           public CatalogAdmin,
                           public HeadStore,
                           public AttachmentStore,
                           public HistoryReader {
 public:
  explicit FakeDatabase(const Clock& clock = Clock::Real()) : clock_(clock) { Create("default"); }

  Storage AsStorage() { return {*this, *this, *this, *this, *this, *this, *this}; }

  // What an administrator or another writer does.
  void Create(const std::string& name);
  Revision Write(std::span<const Digest> add, std::span<const Digest> remove = {},
                 const std::string& name = "default");
  void RestoreTo(uint64_t version);
  bool IsLive(const Digest& digest, uint64_t version);
  // While a catalog is locked, its writes and flushes fail as they do at their lock timeout.
  void SetLocked(const std::string& name, bool is_locked);

  // What a store does. The catalog is filling after Attach, and dirty after Truncate.
  void Attach(const std::string& name);
  void ChangeRows(const std::string& name, const Digest& digest, int count,
                  bool fires_trigger = true);
  // Another server flushes, and the store adds a row before any poll can see an empty journal.
  void FlushAndInsert(const std::string& name, const Digest& digest);
  void Truncate(const std::string& name);

  StatusOr<Answers> Lookup(const LookupPin& pin, std::span<const Digest> digests,
                           const CallLimits& limits) override;
  StatusOr<Changes> ReadChanges(const std::string& name, const ChangeRange& range,
                                const std::stop_token& stop) override;
  Status Scan(const std::string& name, ScanSink& sink, const std::stop_token& stop) override;

  StatusOr<CatalogState> ReadState(const std::string& name) override;
  StatusOr<GroupResult> Apply(const std::string& name, const UpdateGroup& group, Timeouts timeouts,
                              const CallLimits& caller) override;
  Status Stage(const ImportPlan& plan, std::span<const Digest> digests,
               const CallLimits& caller) override;
  StatusOr<WriteResult> Commit(const ImportPlan& plan, const ImportCommit& commit,
                               const CallLimits& caller) override;
  void Discard(const ImportPlan& plan) override;

  StatusOr<LivePage> ListLive(const PageRequest& request, const CallLimits& caller) override;
  StatusOr<std::vector<VersionPart>> ListChanges(const PageRequest& request,
                                                 const CallLimits& caller) override;

  StatusOr<bool> Create(const std::string& name, const CatalogSettings& settings,
                        const CallLimits& caller) override;
  StatusOr<uint64_t> Drop(const std::string& name, bool force, Duration lock_wait,
                          const CallLimits& caller, const std::string& origin) override;
  StatusOr<Duration> AgreeOnRetention(std::optional<Duration> wanted,
                                      const std::stop_token& stop) override;
  Status Prune(Duration retention, const std::stop_token& stop) override;
  StatusOr<std::vector<LockHolder>> ReadLockHolders(const std::stop_token& stop) override;
  // It has no leases and no collector. tests/system has their tests.
  StatusOr<bool> RecordRestore(const CatalogHead& /*head*/, const Revision& /*seen*/,
                               const std::stop_token& /*stop*/) override {
    return Internal("only a collected catalog is asked this");
  }
  StatusOr<std::map<std::string, CollectionCounts>> ReadCollectionCounts(
      const CallLimits& /*caller*/) override {
    return std::map<std::string, CollectionCounts>();
  }
  // Nor has it feeds, origins or a disk.
  StatusOr<bool> EndFeed(const std::string& /*name*/, const CallLimits& /*caller*/) override {
    return false;
  }
  StatusOr<std::map<std::string, FeedSummary>> ReadFeedSummaries(
      const CallLimits& /*caller*/) override {
    return std::map<std::string, FeedSummary>();
  }
  StatusOr<std::vector<LogEntry>> ReadLog(const std::string& /*name*/, uint64_t /*below*/,
                                          uint64_t /*most*/,
                                          const CallLimits& /*caller*/) override {
    return Unavailable("it keeps no log");
  }
  StatusOr<uint64_t> ReadSizeBytes(const CallLimits& /*caller*/) override {
    return Unavailable("it has no disk");
  }

  StatusOr<std::vector<CatalogState>> ReadStates(
      const std::optional<std::vector<std::string>>& names) override;
  StatusOr<HeadSummary> ReadSummary() override;
  StatusOr<uint64_t> Flush(const std::string& name, Timeouts timeouts,
                           const std::stop_token& stop) override;
  Status Repair(const std::string& name, const std::stop_token& stop) override;
  StatusOr<AuditResult> Audit(const std::string& name, const std::stop_token& stop) override;

  std::atomic<bool> polls_fail = false;
  std::atomic<bool> follows_fail = false;
  std::atomic<bool> lookups_fail = false;
  std::atomic<bool> scans_fail = false;
  std::atomic<bool> scans_lose_a_row = false;
  // Each of these holds a call after it has read or written, and before it returns.
  std::atomic<bool> lookups_wait = false;
  std::atomic<bool> scans_wait = false;
  std::atomic<bool> flushes_wait = false;
  // This holds a group of updates before it is applied.
  std::atomic<bool> writes_wait = false;
  // A group that adds this digest fails.
  const Digest poison = Sample("poison");

  std::atomic<uint64_t> lookups = 0;
  std::atomic<uint64_t> digests_looked_up = 0;
  std::atomic<uint64_t> scans_begun = 0;
  std::atomic<uint64_t> follows = 0;
  std::atomic<uint64_t> heads_read = 0;
  std::atomic<uint64_t> flushes = 0;
  std::atomic<uint64_t> groups_begun = 0;

 private:
  using Digests = std::set<Digest>;
  using RowCounts = std::map<Digest, int>;
  struct Version {
    Totals totals;
    TimePoint created_at;
    Digests live;
    Digests added;
    Digests removed;
  };
  struct NoOpWrite {
    uint64_t version;
    // Unset for a replace.
    std::optional<Digests> digests;
  };
  struct Table {
    Attachment attachment;
    RowCounts rows;
    // Flushed, and still to flush.
    RowCounts known;
    std::vector<std::pair<Digest, int>> journal;
  };
  struct Catalog {
    const Version& head() const { return history.back(); }
    bool Has(const Revision& revision) const;

    RandomId identity{};
    std::vector<Version> history;
    // The versions below it are pruned.
    uint64_t oldest = 0;
    std::vector<NoOpWrite> no_op_writes;
    std::optional<Table> table;
    bool is_locked = false;
  };

  // The caller holds the mutex for each of these.
  StatusOr<Catalog*> Find(const std::string& name);
  StatusOr<Catalog*> FindForWrite(const std::string& name, const std::optional<RandomId>& identity,
                                  const std::function<Status()>& may_commit);
  StatusOr<Catalog*> FindForPage(const PageRequest& request);
  static CatalogState StateOf(const std::string& name, const Catalog& catalog);
  WriteResult Change(Catalog& catalog, const Digests& add, const Digests& remove);
  StatusOr<WriteResult> Replace(Catalog& catalog, const ImportPlan& plan, Digests source);
  void FlushTable(Catalog& catalog, Table& table);

  const Clock& clock_;
  std::mutex mutex_;
  std::map<std::string, Catalog> catalogs_;
  Duration retention_ = 24h;
  std::map<uint64_t, std::vector<Digest>> staged_;
  uint64_t next_number_ = 1;
};

}  // namespace artifact_bloom
