#include "postgres/client/pool.h"

#include <algorithm>
#include <utility>

#include "postgres/schema/scripts.h"

namespace artifact_bloom {
namespace {

bool HasBroken(const Connection& connection, const Status& outcome) {
  return absl::IsUnavailable(outcome) && !connection.is_open() && !connection.has_timed_out();
}

Status MayHaveCommitted(const Status& cause) {
  return Because(Cause::kMayHaveCommitted,
                 WithContext(cause, "the write may or may not have been committed"));
}

}  // namespace

Transaction Transaction::At(Timeouts timeouts, CallLimits caller) {
  // Waiting again and again lets a server look after its other catalogs in between.
  if (timeouts == Timeouts::kLong) return {.lock_timeout = 1s, .caller = std::move(caller)};
  return {.lane = Lane::kShortWrite,
          .lock_timeout = 100ms,
          .statement_timeout = 1s,
          .caller = std::move(caller)};
}

Pool::Pool(const DatabaseAddress& address, ServerRole role, const PoolOptions& options)
    : connection_string_(address.ConnectionString(role, options.timeout)), options_(options) {}

bool Pool::HasRoom(Lane lane) const {
  const size_t all = options_.max_connections;
  // What each lane leaves to those before it: one for the poll, two for reads, and an eighth for
  // short writes.
  const std::array<size_t, 4> kept = {0, 1, 3, 3 + (all / 8)};
  for (size_t i = 0; i <= std::to_underlying(lane); ++i) {
    if (in_use_[i] + kept[i] >= all) return false;
  }
  return true;
}

StatusOr<Pool::PooledConnection> Pool::Acquire(Lane lane, const CallLimits& caller) {
  MutexLock lock(mutex_);
  if (!HasRoom(lane)) {
    const TimePoint deadline = std::min(caller.deadline, Clock::Real().Now() + timeout());
    if (!released_.wait_until(lock.native(), caller.stop, deadline, [&] {
          mutex_.AssertHeld();
          return HasRoom(lane);
        })) {
      AB_RETURN_IF_ERROR(caller.Check(Clock::Real().Now()));
      return Because(
          Cause::kTookTooLong,
          Unavailable("every connection to PostgreSQL is busy; retry, or raise --max-connections"));
    }
  }
  for (size_t i = 0; i <= std::to_underlying(lane); ++i) ++in_use_[i];
  std::unique_ptr<Connection> connection;
  while (connection == nullptr && !idle_.empty()) {
    if (idle_.back()->IsReusable()) connection = std::move(idle_.back());
    idle_.pop_back();
  }
  lock.Unlock();

  if (connection == nullptr) {
    auto opened = Connection::Open(connection_string_, outages_);
    Status ready = opened.ok() ? (*opened)->PrepareToIdle({timeout(), {.stop = caller.stop}})
                               : opened.status();
    if (!ready.ok()) {
      Release(lane, nullptr);
      return ready;
    }
    connection = *std::move(opened);
  }
  return PooledConnection(connection.release(), [this, lane](Connection* returned) {
    Release(lane, std::unique_ptr<Connection>(returned));
  });
}

void Pool::Release(Lane lane, std::unique_ptr<Connection> connection) {
  if (connection != nullptr && !connection->IsReusable()) connection.reset();
  const MutexLock lock(mutex_);
  if (connection != nullptr) idle_.push_back(std::move(connection));
  for (size_t i = 0; i <= std::to_underlying(lane); ++i) --in_use_[i];
  released_.notify_all();
}

StatusOr<Rows> Pool::Read(Lane lane, const char* sql, std::initializer_list<Param> params,
                          const WaitLimit& wait_limit) {
  for (bool may_retry = true;; may_retry = false) {
    AB_ASSIGN_OR_RETURN(const PooledConnection connection, Acquire(lane, wait_limit.caller));
    StatusOr<Rows> rows = connection->QueryAlone(sql, params, wait_limit);
    if (lane == Lane::kPoll && connection->has_timed_out()) DeclareOutage();
    if (!HasBroken(*connection, rows.status()) || !may_retry) return rows;
  }
}

// An idle connection may have been closed by the database just as it was taken. Nothing has been
// written by then, so a second one is tried.
StatusOr<Pool::PooledConnection> Pool::Begin(const Transaction& how) {
  for (bool may_retry = true;; may_retry = false) {
    AB_ASSIGN_OR_RETURN(PooledConnection connection, Acquire(how.lane, how.caller));
    // The last limit frees the locks of a server that is frozen or cut off before its commit.
    const std::string begin = Cat(
        "BEGIN ISOLATION LEVEL READ COMMITTED;",
        connection->LimitsScript({how.lock_timeout, how.statement_timeout, 2 * timeout()}),
        how.origin.empty() ? ""
                           : Cat("SET LOCAL artifact_bloom.origin=", SqlLiteral(how.origin), ";"),
        SchemaCheckScript(), how.opening);
    // An opening statement may wait for a lock, as long as the database's own limits allow.
    const auto longest = how.opening.empty() ? std::optional(timeout()) : std::nullopt;
    Status begun = connection->Execute(begin, {longest, how.caller});
    if (begun.ok()) return connection;
    if (may_retry && HasBroken(*connection, begun)) continue;
    connection->Execute("ROLLBACK", {timeout()}).IgnoreError();
    return begun;
  }
}

StatusOr<Rows> Pool::Run(const Transaction& how, const char* sql,
                         std::initializer_list<Param> params) {
  return Run(how, [&](Connection& connection, const WaitLimit& wait_limit) {
    return connection.Query(sql, params, wait_limit);
  });
}

StatusOr<Rows> Pool::Run(const Transaction& how, const Statement& query) {
  if (how.locked_catalog.empty()) return RunOnce(how, query);
  // Each attempt waits longer, so that a long statement is not run again and again on a busy
  // catalog.
  Transaction attempt = how;
  Duration left = how.lock_timeout;
  for (Duration wait = 2s;; wait *= 2) {
    attempt.lock_timeout = std::min(wait, left);
    StatusOr<Rows> rows = RunOnce(attempt, query);
    if (!HasCause(rows.status(), Cause::kLocked) || left <= wait) return rows;
    const TimePoint give_up_at = Clock::Real().Now() + (left - wait);
    AB_RETURN_IF_ERROR(AwaitUnlocked(how, give_up_at));
    left = std::max<Duration>(give_up_at - Clock::Real().Now(), 1ms);
  }
}

Status Pool::AwaitUnlocked(const Transaction& how, TimePoint give_up_at) {
  const Transaction look{.lock_timeout = 50ms, .caller = how.caller, .is_read_only = true};
  while (true) {
    Status locked = RunOnce(look, [&](Connection& connection, const WaitLimit& wait_limit) {
                      return connection.Query("SELECT artifact_bloom.hold_catalog($1)",
                                              {how.locked_catalog}, wait_limit);
                    }).status();
    if (!HasCause(locked, Cause::kLocked) || Clock::Real().Now() >= give_up_at) return locked;
    SleepFor(200ms, how.caller.stop);
    AB_RETURN_IF_ERROR(how.caller.Check(Clock::Real().Now()));
  }
}

StatusOr<Rows> Pool::RunOnce(const Transaction& how, const Statement& query) {
  AB_ASSIGN_OR_RETURN(const PooledConnection connection, Begin(how));
  if (how.lane == Lane::kShortWrite) NoteWriter(*connection);
  connection->OnProgress(how.on_progress);
  StatusOr<Rows> rows = query(*connection, {.caller = how.caller});
  connection->OnProgress(nullptr);

  Status outcome = rows.status();
  if (outcome.ok()) outcome = how.caller.CheckBeforeCommit(Clock::Real().Now());
  if (outcome.ok() && how.may_commit) outcome = how.may_commit();
  if (!outcome.ok()) {
    connection->Execute("ROLLBACK", {timeout()}).IgnoreError();
    return outcome;
  }
  const Status committed = connection->Execute("COMMIT", {.caller = how.caller});
  if (committed.ok() || how.is_read_only) return rows;
  return MayHaveCommitted(committed);
}

StatusOr<std::optional<Rows>> Pool::TryAtOnce(const CallLimits& caller, const Statement& query) {
  AB_ASSIGN_OR_RETURN(const PooledConnection connection, Acquire(Lane::kShortWrite, caller));
  if (!connection->DefaultsToReadCommitted({timeout(), caller}).value_or(false))
    return std::nullopt;
  NoteWriter(*connection);
  StatusOr<Rows> rows = query(*connection, {.caller = caller});
  if (rows.ok()) return *std::move(rows);
  // The database has rolled back a statement whose error it has lived to report.
  if (connection->is_open()) return std::nullopt;
  return MayHaveCommitted(rows.status());
}

void Pool::NoteWriter(const Connection& connection) {
  const int id = connection.process_id();
  writer_ids_[static_cast<size_t>(id) % writer_ids_.size()] = id;
}

bool Pool::HasWrittenThrough(int process_id) const {
  return writer_ids_[static_cast<size_t>(process_id) % writer_ids_.size()] == process_id;
}

void Pool::DeclareOutage() {
  ++outages_;
  const MutexLock lock(mutex_);
  idle_.clear();
}

size_t Pool::open_connections() const {
  const MutexLock lock(mutex_);
  return in_use_.front() + idle_.size();
}

}  // namespace artifact_bloom
