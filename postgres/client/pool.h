#pragma once

#include <atomic>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "postgres/client/address.h"
#include "postgres/client/connection.h"

namespace artifact_bloom {

struct PoolOptions {
  size_t max_connections = 16;
  Duration timeout = 5s;
};

// Slow work cannot take the last connections from reads, nor reads the last one from the poll.
enum class Lane : uint8_t { kPoll, kRead, kSlow };

// All of this process's connections to one database server. Thread-safe.
class Pool {
 public:
  static constexpr size_t kLeastConnections = 8;
  // Gives the connection back when it is destroyed.
  using Lease = std::unique_ptr<Connection, std::function<void(Connection*)>>;

  Pool(const DatabaseAddress& address, ServerRole role, const PoolOptions& options);

  Duration timeout() const { return options_.timeout; }

  // Waits for a free connection, for at most the timeout.
  StatusOr<Lease> Acquire(Lane lane, const CallLimits& caller);
  // Fails at once if none is free.
  StatusOr<Lease> TryAcquire(Lane lane) { return Acquire(lane, {.deadline = kLongAgo}); }

  // One statement that is safe to repeat, as it is if its connection breaks.
  StatusOr<Rows> Read(Lane lane, const char* sql, std::initializer_list<Param> params,
                      const Patience& patience);
  // One statement of any length in a READ COMMITTED transaction of its own. A caller that leaves
  // before the commit has changed nothing.
  StatusOr<Rows> Write(Lane lane, const char* sql, std::initializer_list<Param> params,
                       const CallLimits& caller,
                       const std::function<void(std::string_view)>& on_progress = nullptr);

  // Ends every wait, and closes the idle connections.
  void DeclareOutage();

  size_t open_connections() const;

 private:
  bool HasRoom(Lane lane) const;
  void Release(Lane lane, std::unique_ptr<Connection> connection);

  const std::string connection_string_;
  const PoolOptions options_;
  std::atomic<uint64_t> outages_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable_any released_;
  std::vector<std::unique_ptr<Connection>> idle_;
  size_t leased_ = 0;
  size_t leased_slow_ = 0;
};

}  // namespace artifact_bloom
