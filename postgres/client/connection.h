#pragma once

#include <atomic>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "postgres/client/values.h"
#include "src/util/time.h"

struct pg_conn;

namespace artifact_bloom {

// When to stop waiting for the database.
struct WaitLimit {
  // How long the database may take before it counts as hung. Unset for work of any length, which
  // ends only if the pool declares an outage.
  std::optional<Duration> timeout;
  CallLimits caller;
};

// The timeouts that PostgreSQL itself enforces on a transaction. Zero means no limit.
struct DatabaseLimits {
  Duration lock_wait{};
  Duration statement{};
  // Between the statements of a transaction.
  Duration idle{};
};

struct Notification {
  int process_id;
  std::string payload;
};

// A libpq connection whose waits can all be given up. libpqxx has neither that nor binary results.
// It needs no session state, so a transaction-mode pooler may be in between. Not thread-safe.
class Connection {
 public:
  // A wait ends when `outages` changes.
  static StatusOr<std::unique_ptr<Connection>> Open(const std::string& connection_string,
                                                    const std::atomic<uint64_t>& outages);

  // For a connection that will wait in a pool: exempts it from an idle_session_timeout. Behind a
  // pooler it does nothing, since the session is not this connection's own.
  Status PrepareToIdle(const WaitLimit& wait_limit);

  // Runs one statement, whose rows come in binary. Giving up cancels the statement and closes the
  // connection.
  StatusOr<Rows> Query(const char* sql, std::initializer_list<Param> params,
                       const WaitLimit& wait_limit);
  // One statement outside any transaction, as READ COMMITTED whatever the session's default is.
  StatusOr<Rows> QueryAlone(const char* sql, std::initializer_list<Param> params,
                            const WaitLimit& wait_limit);
  // Whether a statement outside any transaction runs as READ COMMITTED.
  StatusOr<bool> DefaultsToReadCommitted(const WaitLimit& wait_limit);
  // Runs any number of statements without preparing them. The last one's rows come as text, so only
  // Row::Bytes can read them.
  StatusOr<Rows> QueryAsText(const std::string& sql, const WaitLimit& wait_limit);
  Status Execute(const std::string& sql, const WaitLimit& wait_limit) {
    return QueryAsText(sql, wait_limit).status();
  }

  // Statements that put these limits, and no others, on the transaction that they are part of.
  std::string LimitsScript(const DatabaseLimits& limits) const;

  // Gets the progress reports of the SQL functions. Other notices are dropped.
  void OnProgress(std::function<void(std::string_view)> handler) {
    on_progress_ = std::move(handler);
  }
  StatusOr<std::vector<Notification>> AwaitNotifications(const std::stop_token& stop);

  void Close() { connection_.reset(); }
  bool is_open() const;
  int process_id() const;
  bool has_timed_out() const { return has_timed_out_; }
  // Whether it is outside a transaction, and the server has not closed it.
  bool IsReusable();

 private:
  Connection(pg_conn* connection, const std::atomic<uint64_t>& outages);

  Status LearnSession(const WaitLimit& wait_limit);
  // The name of the statement, or null if it must stay unnamed.
  StatusOr<const char*> Prepare(const char* sql, const WaitLimit& wait_limit);
  StatusOr<Rows> Collect(int sent, const WaitLimit& wait_limit);
  Status AwaitResult(const WaitLimit& wait_limit, TimePoint began, uint64_t outages_before);
  std::vector<Notification> TakeNotifications();
  Status Lost();
  void Abandon();

  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
  const std::atomic<uint64_t>& outages_;
  std::function<void(std::string_view)> on_progress_;
  bool has_timed_out_ = false;
  bool knows_session_ = false;
  bool is_direct_ = false;
  bool defaults_to_read_committed_ = true;
  std::map<std::string, std::string, std::less<>> prepared_;
};

}  // namespace artifact_bloom
