#include "postgres/client/connection.h"

#include <libpq-fe.h>
#include <poll.h>

#include <thread>

#include "postgres/client/errors.h"

namespace artifact_bloom {
namespace {

// How soon a wait notices that it should end. A statement quicker than this is never abandoned,
// so that impatient callers do not cost a connection each.
constexpr int kWaitSliceMs = 50;

std::atomic<bool> has_met_hidden_pooler = false;

std::string_view ErrorField(const PGresult* result, int field) {
  const char* value = PQresultErrorField(result, field);
  return value == nullptr ? "" : value;
}

// PQcancel waits for the server without a timeout, so it runs on a thread that nobody joins.
void CancelInBackground(PGconn* connection) {
  constexpr int kMostAtOnce = 8;
  static std::atomic<int> running = 0;
  PGcancel* cancel = running < kMostAtOnce ? PQgetCancel(connection) : nullptr;
  if (cancel == nullptr) return;
  ++running;
  std::thread([cancel] {
    std::array<char, 256> ignored{};
    PQcancel(cancel, ignored.data(), ignored.size());
    PQfreeCancel(cancel);
    --running;
  }).detach();
}

}  // namespace

Connection::Connection(pg_conn* connection, const std::atomic<uint64_t>& outages)
    : connection_(connection, PQfinish), outages_(outages) {}

StatusOr<std::unique_ptr<Connection>> Connection::Open(const std::string& connection_string,
                                                       const std::atomic<uint64_t>& outages) {
  std::unique_ptr<Connection> opened(
      new Connection(PQconnectdb(connection_string.c_str()), outages));
  PGconn* connection = opened->connection_.get();
  if (!opened->is_open() || PQsetnonblocking(connection, 1) != 0) {
    return CannotConnect(PQerrorMessage(connection));
  }
  constexpr int kOldestVersion = 140'000;
  if (PQserverVersion(connection) < kOldestVersion)
    return FailedPrecondition("artifact-bloom needs PostgreSQL 14 or later");
  const auto on_notice = [](void* self, const PGresult* notice) {
    const auto& handler = static_cast<Connection*>(self)->on_progress_;
    if (handler && ErrorField(notice, PG_DIAG_SQLSTATE) == "AB100") {
      handler(ErrorField(notice, PG_DIAG_MESSAGE_PRIMARY));
    }
  };
  PQsetNoticeReceiver(connection, on_notice, opened.get());
  return opened;
}

Status Connection::PrepareToIdle(const WaitLimit& wait_limit) {
  AB_RETURN_IF_ERROR(LearnSession(wait_limit));
  return is_direct_ ? Execute("SET idle_session_timeout = 0", wait_limit) : OkStatus();
}

bool Connection::is_open() const { return PQstatus(connection_.get()) == CONNECTION_OK; }

bool Connection::IsReusable() {
  if (PQtransactionStatus(connection_.get()) != PQTRANS_IDLE) return false;
  pollfd socket{PQsocket(connection_.get()), POLLRDHUP, 0};
  return poll(&socket, 1, 0) == 0;
}

StatusOr<Rows> Connection::Query(const char* sql, std::initializer_list<Param> params,
                                 const WaitLimit& wait_limit) {
  if (!is_open()) return Unavailable("the connection to PostgreSQL was lost");
  std::vector<const char*> values;
  std::vector<int> lengths;
  std::vector<int> formats;
  for (const Param& param : params) {
    values.push_back(param.data());
    lengths.push_back(param.size());
    formats.push_back(param.is_binary() ? 1 : 0);
  }
  AB_ASSIGN_OR_RETURN(const char* name, Prepare(sql, wait_limit));
  const auto count = static_cast<int>(values.size());
  return Collect(name == nullptr
                     ? PQsendQueryParams(connection_.get(), sql, count, nullptr, values.data(),
                                         lengths.data(), formats.data(), 1)
                     : PQsendQueryPrepared(connection_.get(), name, count, values.data(),
                                           lengths.data(), formats.data(), 1),
                 wait_limit);
}

StatusOr<Rows> Connection::QueryAsText(const std::string& sql, const WaitLimit& wait_limit) {
  if (!is_open()) return Unavailable("the connection to PostgreSQL was lost");
  return Collect(PQsendQuery(connection_.get(), sql.c_str()), wait_limit);
}

// A replica refuses SERIALIZABLE, and on the primary it could make the store's transactions fail.
StatusOr<Rows> Connection::QueryAlone(const char* sql, std::initializer_list<Param> params,
                                      const WaitLimit& wait_limit) {
  AB_RETURN_IF_ERROR(LearnSession(wait_limit));
  if (defaults_to_read_committed_) return Query(sql, params, wait_limit);
  AB_RETURN_IF_ERROR(Execute("BEGIN ISOLATION LEVEL READ COMMITTED", wait_limit));
  StatusOr<Rows> rows = Query(sql, params, wait_limit);
  Execute("COMMIT", wait_limit).IgnoreError();
  return rows;
}

StatusOr<bool> Connection::DefaultsToReadCommitted(const WaitLimit& wait_limit) {
  AB_RETURN_IF_ERROR(LearnSession(wait_limit));
  return defaults_to_read_committed_;
}

std::string Connection::LimitsScript(const DatabaseLimits& limits) const {
  const auto setting = [](const char* name, Duration limit) {
    const int64_t ms = std::chrono::ceil<std::chrono::milliseconds>(limit).count();
    return Cat("SET LOCAL ", name, "=", std::min<int64_t>(ms, std::numeric_limits<int>::max()),
               ";");
  };
  constexpr int kFirstWithTransactionTimeout = 170'000;
  const bool has_transaction_timeout =
      PQserverVersion(connection_.get()) >= kFirstWithTransactionTimeout;
  return Cat(setting("statement_timeout", limits.statement),
             setting("lock_timeout", limits.lock_wait),
             setting("idle_in_transaction_session_timeout", limits.idle),
             has_transaction_timeout ? setting("transaction_timeout", 0s) : "");
}

int Connection::process_id() const { return PQbackendPID(connection_.get()); }

// A pooler makes up the process id that it gives its clients, so it shows here.
Status Connection::LearnSession(const WaitLimit& wait_limit) {
  if (knows_session_) return OkStatus();
  const bool is_in_transaction = PQtransactionStatus(connection_.get()) != PQTRANS_IDLE;
  const std::string sql = Cat(is_in_transaction ? "" : "BEGIN ISOLATION LEVEL READ COMMITTED; ",
                              "SELECT pg_backend_pid() AS pid, "
                              "current_setting('default_transaction_isolation') AS isolation");
  AB_ASSIGN_OR_RETURN(const Rows rows, QueryAsText(sql, wait_limit));
  knows_session_ = true;
  is_direct_ = rows[0].Bytes("pid") == Cat(process_id());
  defaults_to_read_committed_ = rows[0].Bytes("isolation") == "read committed";
  return is_in_transaction ? OkStatus() : Execute("COMMIT", wait_limit);
}

// Planning is two thirds of a small lookup's cost in the database. A pooler gets unnamed
// statements.
StatusOr<const char*> Connection::Prepare(const char* sql, const WaitLimit& wait_limit) {
  if (const auto known = prepared_.find(sql); known != prepared_.end())
    return known->second.c_str();
  AB_RETURN_IF_ERROR(LearnSession(wait_limit));
  if (!is_direct_ || has_met_hidden_pooler) return nullptr;
  std::string name = "artifact_bloom_" + Sha256::Of(sql).Hex().substr(0, 32);
  AB_RETURN_IF_ERROR(
      Collect(PQsendPrepare(connection_.get(), name.c_str(), sql, 0, nullptr), wait_limit)
          .status());
  return prepared_.emplace(sql, std::move(name)).first->second.c_str();
}

StatusOr<Rows> Connection::Collect(int sent, const WaitLimit& wait_limit) {
  if (sent == 0) return Lost();
  const TimePoint began = Clock::Real().Now();
  const uint64_t outages_before = outages_;
  StatusOr<Rows> outcome = Unavailable("PostgreSQL sent no result");
  while (true) {
    if (const Status awaited = AwaitResult(wait_limit, began, outages_before); !awaited.ok()) {
      // A database that cannot write its log says so, and then stops.
      return HasCause(outcome.status(), Cause::kDiskFull) ? outcome.status() : awaited;
    }
    Rows rows(PQgetResult(connection_.get()));
    if (rows.get() == nullptr) break;
    if (PQresultStatus(rows.get()) != PGRES_FATAL_ERROR) {
      outcome = std::move(rows);
      continue;
    }
    const std::string_view state = ErrorField(rows.get(), PG_DIAG_SQLSTATE);
    // A prepared statement is missing, is there twice, or is from before a migration.
    const bool is_shared = state == "26000" || state == "42P05";
    if (is_shared) has_met_hidden_pooler = true;
    if (state.empty() || is_shared || (state == "0A000" && !prepared_.empty())) return Lost();
    outcome = FromSqlState(state, ErrorField(rows.get(), PG_DIAG_MESSAGE_PRIMARY));
  }
  TakeNotifications();  // A pooler passes on those of other sessions, which would pile up.
  return outcome;
}

Status Connection::AwaitResult(const WaitLimit& wait_limit, TimePoint began,
                               uint64_t outages_before) {
  PGconn* connection = connection_.get();
  while (true) {
    const int unsent = PQflush(connection);
    if (unsent < 0) return Lost();
    if (unsent == 0 && PQisBusy(connection) == 0) return OkStatus();
    if (const TimePoint now = Clock::Real().Now();
        now - began >= std::chrono::milliseconds(kWaitSliceMs)) {
      has_timed_out_ =
          (wait_limit.timeout && now - began > *wait_limit.timeout) || outages_ != outages_before;
      const Status ended = has_timed_out_ ? Unavailable("PostgreSQL does not answer in time")
                                          : wait_limit.caller.Check(now);
      if (!ended.ok()) {
        Abandon();
        return ended;
      }
    }
    pollfd socket{PQsocket(connection), static_cast<int16_t>(POLLIN | (unsent == 0 ? 0 : POLLOUT)),
                  0};
    if (poll(&socket, 1, kWaitSliceMs) > 0 && PQconsumeInput(connection) == 0) return Lost();
  }
}

StatusOr<std::vector<Notification>> Connection::AwaitNotifications(const std::stop_token& stop) {
  const uint64_t outages_before = outages_;
  while (!stop.stop_requested() && outages_ == outages_before) {
    pollfd socket{PQsocket(connection_.get()), POLLIN, 0};
    if (poll(&socket, 1, kWaitSliceMs) > 0 && PQconsumeInput(connection_.get()) == 0) return Lost();
    if (auto notifications = TakeNotifications(); !notifications.empty()) return notifications;
  }
  return Cancelled("stopped listening");
}

std::vector<Notification> Connection::TakeNotifications() {
  std::vector<Notification> notifications;
  while (PGnotify* notification = PQnotifies(connection_.get())) {
    notifications.push_back({notification->be_pid, notification->extra});
    PQfreemem(notification);
  }
  return notifications;
}

Status Connection::Lost() {
  const std::string_view message = PQerrorMessage(connection_.get());
  Status lost = Unavailable("the connection to PostgreSQL was lost: ",
                            ToValidUtf8(message.substr(0, message.find('\n'))));
  connection_.reset();
  return lost;
}

void Connection::Abandon() {
  CancelInBackground(connection_.get());
  connection_.reset();
}

}  // namespace artifact_bloom
