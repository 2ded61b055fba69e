#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <vector>

#include "postgres/client/address.h"
#include "postgres/client/connection.h"
#include "src/catalog/timeouts.h"
#include "src/util/mutex.h"

namespace artifact_bloom {

struct PoolOptions {
  size_t max_connections = 16;
  Duration timeout = 5s;
};

// The priority of a piece of work, highest first. Each lane must leave some connections to those
// before it, so that slow work can never hold up a poll or a lookup.
enum class Lane : uint8_t { kPoll, kRead, kShortWrite, kSlow };

// How one statement is run in a transaction of its own. The database enforces the limits, so they
// hold even if this process freezes, and they replace those of the role and of the database.
struct Transaction {
  static Transaction At(Timeouts timeouts, CallLimits caller);

  Lane lane = Lane::kSlow;
  // Zero is no limit. Beyond them, it fails with Cause::kLocked and Cause::kTookTooLong.
  Duration lock_timeout{};
  Duration statement_timeout{};
  CallLimits caller;
  // If set, this statement goes first, in one round trip with the BEGIN.
  std::string opening;
  // If set, the versions that the transaction makes record this; see functions/origins.sql.
  std::string origin;
  // If set, a failure of the commit does not matter.
  bool is_read_only = false;
  std::function<void(std::string_view)> on_progress;
  // Asked just before the commit. An error rolls the transaction back.
  std::function<Status()> may_commit;
  // If set, a long wait for this catalog's lock is made without a connection, and the statement is
  // then run again.
  std::string locked_catalog;
};

// All of this process's connections to one database server. Thread-safe.
class Pool {
 public:
  static constexpr size_t kLeastConnections = 8;
  // Gives the connection back when it is destroyed.
  using PooledConnection = std::unique_ptr<Connection, std::function<void(Connection*)>>;
  using Statement = std::function<StatusOr<Rows>(Connection&, const WaitLimit&)>;

  Pool(const DatabaseAddress& address, ServerRole role, const PoolOptions& options);

  Duration timeout() const { return options_.timeout; }

  // Waits for a free connection, for at most the timeout.
  StatusOr<PooledConnection> Acquire(Lane lane, const CallLimits& caller);
  // Fails at once if none is free.
  StatusOr<PooledConnection> TryAcquire(Lane lane) { return Acquire(lane, {.deadline = kLongAgo}); }

  // Runs one short statement. It must be safe to run twice, since it is retried if its connection
  // breaks.
  StatusOr<Rows> Read(Lane lane, const char* sql, std::initializer_list<Param> params,
                      const WaitLimit& wait_limit);
  // One statement of any length, in READ COMMITTED, if this program can use the schema. A caller
  // that leaves before the commit has changed nothing.
  StatusOr<Rows> Run(const Transaction& how, const char* sql, std::initializer_list<Param> params);
  // The same for a statement whose parameters are chosen once the transaction has begun.
  StatusOr<Rows> Run(const Transaction& how, const Statement& query);
  // Runs a short write that commits by itself, in one round trip. Unset means that it has changed
  // nothing, whatever the cause, and that Run should be used instead.
  StatusOr<std::optional<Rows>> TryAtOnce(const CallLimits& caller, const Statement& query);

  // Ends every wait, and closes the idle connections.
  void DeclareOutage();

  size_t open_connections() const;
  // Whether this database process has lately run a short write for this pool.
  bool HasWrittenThrough(int process_id) const;

 private:
  bool HasRoom(Lane lane) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  StatusOr<Rows> RunOnce(const Transaction& how, const Statement& query);
  void NoteWriter(const Connection& connection);
  Status AwaitUnlocked(const Transaction& how, TimePoint give_up_at);
  StatusOr<PooledConnection> Begin(const Transaction& how);
  void Release(Lane lane, std::unique_ptr<Connection> connection);

  const std::string connection_string_;
  const PoolOptions options_;
  std::atomic<uint64_t> outages_ = 0;
  std::array<std::atomic<int>, 64> writer_ids_{};

  mutable Mutex mutex_;
  std::condition_variable_any released_;
  std::vector<std::unique_ptr<Connection>> idle_ ABSL_GUARDED_BY(mutex_);
  // For each lane, how many connections that lane and those after it have borrowed.
  std::array<size_t, 4> in_use_ ABSL_GUARDED_BY(mutex_){};
};

}  // namespace artifact_bloom
