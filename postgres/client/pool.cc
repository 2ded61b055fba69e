#include "postgres/client/pool.h"

#include <algorithm>
#include <utility>

namespace artifact_bloom {

Pool::Pool(const DatabaseAddress& address, ServerRole role, const PoolOptions& options)
    : connection_string_(address.ConnectionString(role, options.timeout)), options_(options) {}

// The caller holds the mutex.
bool Pool::HasRoom(Lane lane) const {
  constexpr size_t kKeptForReads = 3;
  if (lane == Lane::kSlow && leased_slow_ + kKeptForReads >= options_.max_connections) return false;
  return leased_ + (lane == Lane::kPoll ? 0 : 1) < options_.max_connections;
}

StatusOr<Pool::Lease> Pool::Acquire(Lane lane, const CallLimits& caller) {
  std::unique_lock lock(mutex_);
  if (!HasRoom(lane)) {
    const TimePoint deadline = std::min(caller.deadline, Clock::Real().Now() + timeout());
    if (!released_.wait_until(lock, caller.stop, deadline, [&] { return HasRoom(lane); })) {
      AB_RETURN_IF_ERROR(caller.Check(Clock::Real().Now()));
      return Unavailable(
          "every connection to PostgreSQL is busy; retry, or raise --max-connections");
    }
  }
  ++leased_;
  if (lane == Lane::kSlow) ++leased_slow_;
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
  --leased_;
  if (lane == Lane::kSlow) --leased_slow_;
  released_.notify_all();
}

StatusOr<Rows> Pool::Read(Lane lane, const char* sql, std::initializer_list<Param> params,
                          const Patience& patience) {
  for (bool may_repeat = true;; may_repeat = false) {
    AB_ASSIGN_OR_RETURN(const Lease connection, Acquire(lane, patience.caller));
    StatusOr<Rows> rows = connection->Query(sql, params, patience);
    if (lane == Lane::kPoll && connection->has_timed_out()) DeclareOutage();
    const bool broke = absl::IsUnavailable(rows.status()) && !connection->is_open() &&
                       !connection->has_timed_out();
    if (!broke || !may_repeat) return rows;
  }
}

StatusOr<Rows> Pool::Write(Lane lane, const char* sql, std::initializer_list<Param> params,
                           const CallLimits& caller,
                           const std::function<void(std::string_view)>& on_progress) {
  AB_ASSIGN_OR_RETURN(const Lease connection, Acquire(lane, caller));
  AB_RETURN_IF_ERROR(
      connection->Execute("BEGIN ISOLATION LEVEL READ COMMITTED", {timeout(), caller}));
  connection->OnProgress(on_progress);
  StatusOr<Rows> rows = connection->Query(sql, params, {.caller = caller});
  connection->OnProgress(nullptr);
  if (const Status wanted = caller.Check(Clock::Real().Now()); rows.ok() && !wanted.ok())
    rows = wanted;
  if (!rows.ok()) {
    connection->Execute("ROLLBACK", {timeout()}).IgnoreError();
    return rows;
  }
  AB_RETURN_IF_ERROR(WithContext(connection->Execute("COMMIT", {.caller = caller}),
                                 "the write may or may not have been committed"));
  return rows;
}

void Pool::DeclareOutage() {
  ++outages_;
  const std::lock_guard lock(mutex_);
  idle_.clear();
}

size_t Pool::open_connections() const {
  const std::lock_guard lock(mutex_);
  return leased_ + idle_.size();
}

}  // namespace artifact_bloom
