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

struct Patience {
  // How long the database may take before it counts as hung. Unset for work of any length, which
  // ends only if the pool declares an outage.
  std::optional<Duration> timeout;
  CallLimits caller;
};

// Zero is no limit.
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

  // Giving up cancels the statement and closes the connection. Without parameters, `sql` may hold
  // several statements, and the last one's rows come as text.
  StatusOr<Rows> Query(const char* sql, std::initializer_list<Param> params,
                       const Patience& patience);
  // One statement outside any transaction, as READ COMMITTED whatever the session's default is.
  StatusOr<Rows> QueryAlone(const char* sql, std::initializer_list<Param> params,
                            const Patience& patience);
  Status Execute(const std::string& sql, const Patience& patience) {
    return Query(sql.c_str(), {}, patience).status();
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

  Status LearnSession(const Patience& patience);
  // The name of the statement, or null if it must stay unnamed.
  StatusOr<const char*> Prepare(const char* sql, const Patience& patience);
  StatusOr<Rows> Collect(int sent, const Patience& patience);
  Status AwaitResult(const Patience& patience, TimePoint began, uint64_t outages_before);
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
