#include "postgres/client/pool.h"

#include <algorithm>
#include <utility>

#include "postgres/schema/scripts.h"

namespace artifact_bloom {

Transaction Transaction::At(Pace pace, CallLimits caller) {
  // Waiting again and again lets a server look after its other catalogs in between.
  if (pace == Pace::kPatient) return {.lock_timeout = 1s, .caller = std::move(caller)};
  return {.lane = Lane::kBriefWrite,
          .lock_timeout = 100ms,
          .statement_timeout = 1s,
          .caller = std::move(caller)};
}

Pool::Pool(const DatabaseAddress& address, ServerRole role, const PoolOptions& options)
    : connection_string_(address.ConnectionString(role, options.timeout)), options_(options) {}

// The caller holds the mutex.
bool Pool::HasRoom(Lane lane) const {
  const size_t all = options_.max_connections;
  // What each lane leaves to those before it: one for the poll, two for reads, and an eighth for
  // brief writes.
  const std::array<size_t, 4> kept = {0, 1, 3, 3 + (all / 8)};
  for (size_t i = 0; i <= std::to_underlying(lane); ++i) {
    if (leased_[i] + kept[i] >= all) return false;
  }
  return true;
}

StatusOr<Pool::Lease> Pool::Acquire(Lane lane, const CallLimits& caller) {
  std::unique_lock lock(mutex_);
  if (!HasRoom(lane)) {
    const TimePoint deadline = std::min(caller.deadline, Clock::Real().Now() + timeout());
    if (!released_.wait_until(lock, caller.stop, deadline, [&] { return HasRoom(lane); })) {
      AB_RETURN_IF_ERROR(caller.Check(Clock::Real().Now()));
      return Because(
          Cause::kTookTooLong,
          Unavailable("every connection to PostgreSQL is busy; retry, or raise --max-connections"));
    }
  }
  for (size_t i = 0; i <= std::to_underlying(lane); ++i) ++leased_[i];
  std::unique_ptr<Connection> connection;
  while (connection == nullptr && !idle_.empty()) {
    if (idle_.back()->IsReusable()) connection = std::move(idle_.back());
    idle_.pop_back();
  }
  lock.unlock();

  if (connection == nullptr) {
    auto opened = Connection::Open(connection_string_, outages_);
    if (!opened.ok()) {
      Release(lane, nullptr);
      return opened.status();
    }
    connection = *std::move(opened);
  }
  return Lease(connection.release(), [this, lane](Connection* returned) {
    Release(lane, std::unique_ptr<Connection>(returned));
  });
}

void Pool::Release(Lane lane, std::unique_ptr<Connection> connection) {
  if (connection != nullptr && !connection->IsReusable()) connection.reset();
  const std::lock_guard lock(mutex_);
  if (connection != nullptr) idle_.push_back(std::move(connection));
  for (size_t i = 0; i <= std::to_underlying(lane); ++i) --leased_[i];
  released_.notify_all();
}

StatusOr<Rows> Pool::Read(Lane lane, const char* sql, std::initializer_list<Param> params,
                          const Patience& patience) {
  for (bool may_repeat = true;; may_repeat = false) {
    AB_ASSIGN_OR_RETURN(const Lease connection, Acquire(lane, patience.caller));
    StatusOr<Rows> rows = connection->QueryAlone(sql, params, patience);
    if (lane == Lane::kPoll && connection->has_timed_out()) DeclareOutage();
    const bool broke = absl::IsUnavailable(rows.status()) && !connection->is_open() &&
                       !connection->has_timed_out();
    if (!broke || !may_repeat) return rows;
  }
}

StatusOr<Rows> Pool::Run(const Transaction& how, const char* sql,
                         std::initializer_list<Param> params) {
  AB_ASSIGN_OR_RETURN(const Lease connection, Acquire(how.lane, how.caller));
  if (const int id = connection->process_id(); how.lane == Lane::kBriefWrite) {
    writer_ids_[static_cast<size_t>(id) % writer_ids_.size()] = id;
  }
  // The last limit frees the locks of a server that is frozen or cut off before its commit.
  const std::string begin =
      Cat("BEGIN ISOLATION LEVEL READ COMMITTED;",
          connection->LimitsScript({how.lock_timeout, how.statement_timeout, 2 * timeout()}),
          SchemaCheckScript());
  const Status begun = connection->Execute(begin, {timeout(), how.caller});
  connection->OnProgress(how.on_progress);
  StatusOr<Rows> rows = begun.ok() ? connection->Query(sql, params, {.caller = how.caller}) : begun;
  connection->OnProgress(nullptr);

  Status outcome = rows.status();
  if (outcome.ok()) outcome = how.caller.Check(Clock::Real().Now());
  if (outcome.ok() && how.may_commit) outcome = how.may_commit();
  if (!outcome.ok()) {
    connection->Execute("ROLLBACK", {timeout()}).IgnoreError();
    return outcome;
  }
  const Status committed = connection->Execute("COMMIT", {.caller = how.caller});
  if (committed.ok() || how.is_read_only) return rows;
  return Because(Cause::kMayHaveCommitted,
                 WithContext(committed, "the write may or may not have been committed"));
}

bool Pool::HasWrittenThrough(int process_id) const {
  return writer_ids_[static_cast<size_t>(process_id) % writer_ids_.size()] == process_id;
}

void Pool::DeclareOutage() {
  ++outages_;
  const std::lock_guard lock(mutex_);
  idle_.clear();
}

size_t Pool::open_connections() const {
  const std::lock_guard lock(mutex_);
  return leased_.front() + idle_.size();
}

}  // namespace artifact_bloom
