#include "loader/scan.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "src/util/mutex.h"

namespace artifact_bloom {
namespace {

// 8 MiB of table, and 3 MiB of digests.
constexpr uint64_t kPagesPerRange = 1024;

// A step of a scan may read from disk, beside other work.
Duration StepTimeout(const Pool& pool) { return 12 * pool.timeout(); }

WaitLimit ScanWaitLimit(const Pool& pool, const std::stop_token& stop) {
  return {StepTimeout(pool), {.stop = stop}};
}

// The database gives up on a server that falls silent, or stops reading, in the middle of a scan.
std::string BeginScan(const Pool& pool, const Connection& connection) {
  const Duration step = StepTimeout(pool);
  return Cat("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;",
             connection.LimitsScript({step, step, step}),
             "SET LOCAL tcp_user_timeout=", std::min<Duration>(step, 24h) / 1ms, ";");
}

// Hands out ranges of pages to the connections that share a snapshot.
class RangeScan {
 public:
  RangeScan(Pool& pool, const Row& plan, ScanSink& sink, const std::stop_token& stop)
      : pool_(pool),
        catalog_id_(plan.Number("catalog_id")),
        pages_(plan.Number("pages")),
        sink_(sink),
        wait_limit_(ScanWaitLimit(pool, stop)) {}

  Status Run(Connection& leader, size_t connections) {
    std::vector<std::jthread> helpers;
    connections = std::min<uint64_t>(connections, pages_ / kPagesPerRange);
    if (connections > 1) {
      AB_ASSIGN_OR_RETURN(const Rows exported,
                          leader.QueryAsText("SELECT pg_export_snapshot() AS id", wait_limit_));
      const std::string snapshot(exported[0].Bytes("id"));
      while (helpers.size() + 1 < connections)
        helpers.emplace_back([this, snapshot] { Help(snapshot); });
    }
    Work(leader);
    helpers.clear();
    const MutexLock lock(mutex_);
    return failure_;
  }

 private:
  // A helper that cannot start leaves the work to the others. It does not wait for the table, since
  // whoever is ahead of it waits for the leader.
  void Help(const std::string& snapshot) {
    const StatusOr<Pool::PooledConnection> borrowed = pool_.TryAcquire(Lane::kSlow);
    if (!borrowed.ok()) return;
    Connection& connection = **borrowed;
    const std::string begin =
        Cat(BeginScan(pool_, connection), "SET TRANSACTION SNAPSHOT '", snapshot,
            "'; LOCK artifact_bloom.digests IN ACCESS SHARE MODE NOWAIT");
    if (connection.Execute(begin, wait_limit_).ok()) Work(connection);
    connection.Execute("ROLLBACK", {pool_.timeout()}).IgnoreError();
  }

  void Work(Connection& connection) {
    for (uint64_t page = 0; (page = next_page_.fetch_add(kPagesPerRange)) < pages_;) {
      if (const Status read = ReadRange(connection, page); !read.ok()) {
        next_page_ = pages_;
        const MutexLock lock(mutex_);
        failure_.Update(read);
      }
    }
  }

  Status ReadRange(Connection& connection, uint64_t page) {
    AB_RETURN_IF_ERROR(wait_limit_.caller.Check(Clock::Real().Now()));
    AB_ASSIGN_OR_RETURN(const Rows rows,
                        connection.Query("SELECT artifact_bloom.scan_pages($1, $2, $3) AS digests",
                                         {catalog_id_, page, page + kPagesPerRange}, wait_limit_));
    return sink_.Add(AsDigests(rows[0].Bytes("digests")));
  }

  Pool& pool_;
  const uint64_t catalog_id_;
  const uint64_t pages_;
  ScanSink& sink_;
  const WaitLimit wait_limit_;
  std::atomic<uint64_t> next_page_ = 0;
  Mutex mutex_;
  Status failure_ ABSL_GUARDED_BY(mutex_);
};

Status ScanByIndex(Connection& connection, uint64_t catalog_id, ScanSink& sink,
                   const WaitLimit& wait_limit) {
  AB_RETURN_IF_ERROR(connection.Execute(
      Cat("DECLARE scan BINARY NO SCROLL CURSOR FOR SELECT digest FROM artifact_bloom.scan_index(",
          catalog_id, ") digest"),
      wait_limit));
  while (true) {
    AB_RETURN_IF_ERROR(wait_limit.caller.Check(Clock::Real().Now()));
    // The cursor was declared BINARY, which overrides the format of this statement.
    AB_ASSIGN_OR_RETURN(const Rows rows,
                        connection.QueryAsText("FETCH 16384 FROM scan", wait_limit));
    if (rows.size() == 0) return OkStatus();
    std::string packed;
    for (int i = 0; i < rows.size(); ++i) packed += rows[i].Bytes("digest");
    AB_RETURN_IF_ERROR(sink.Add(AsDigests(packed)));
  }
}

}  // namespace

StatusOr<bool> ScanIfSmall(Pool& pool, const std::string& catalog, ScanSink& sink,
                           const std::stop_token& stop) {
  constexpr uint64_t kMostDigests = 1000;
  const StatusOr<Rows> rows =
      pool.Read(Lane::kSlow, "SELECT * FROM artifact_bloom.read_small_catalog($1, $2)",
                {catalog, kMostDigests}, {pool.timeout(), {.stop = stop}});
  if (NeedsLongTimeouts(rows.status())) return false;
  AB_RETURN_IF_ERROR(rows.status());
  if (rows->size() == 0) return false;
  const Row row = (*rows)[0];
  AB_RETURN_IF_ERROR(sink.Begin(row.ToRevision(), row.Number("live_count")));
  AB_RETURN_IF_ERROR(sink.Add(AsDigests(row.Bytes("digests"))));
  return true;
}

Status ScanOn(Pool& pool, const std::string& catalog, const std::optional<Revision>& required,
              size_t connections, ScanSink& sink, const std::stop_token& stop) {
  AB_ASSIGN_OR_RETURN(const Pool::PooledConnection leader,
                      pool.Acquire(Lane::kSlow, {.stop = stop}));
  const WaitLimit quick{pool.timeout(), {.stop = stop}};
  const auto scan = [&]() -> Status {
    AB_RETURN_IF_ERROR(leader->Execute(
        Cat(BeginScan(pool, *leader), "LOCK artifact_bloom.digests IN ACCESS SHARE MODE"), quick));
    if (required) {
      AB_ASSIGN_OR_RETURN(
          const Rows anchor,
          leader->Query(
              "SELECT version FROM artifact_bloom.lookup($1, $2, $3, $2, NULL, NULL, '{}')",
              {catalog, required->version, required->commit_id}, quick));
      if (anchor[0].IsNull("version"))
        return Because(Cause::kReplicaBehind, Unavailable("the replica is behind"));
    }
    AB_ASSIGN_OR_RETURN(
        const Rows plans,
        leader->Query("SELECT * FROM artifact_bloom.plan_scan($1)", {catalog}, quick));
    const Row plan = plans[0];
    AB_RETURN_IF_ERROR(sink.Begin(plan.ToRevision(), plan.Number("live_count")));
    if (plan.Flag("by_index")) {
      return ScanByIndex(*leader, plan.Number("catalog_id"), sink, ScanWaitLimit(pool, stop));
    }
    return RangeScan(pool, plan, sink, stop).Run(*leader, connections);
  };
  Status outcome = scan();
  leader->Execute("ROLLBACK", quick).IgnoreError();
  return outcome;
}

}  // namespace artifact_bloom
