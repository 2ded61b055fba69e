#pragma once

#include <map>
#include <optional>
#include <thread>

#include "src/util/mutex.h"
#include "src/util/time.h"

namespace artifact_bloom {

// The open connections of the HTTP port or of the Redis port. It closes those that take too long to
// send a request or to read a reply. When the port is full, it makes room at the cost of the caller
// that has the most connections, so that no caller keeps the others out. Thread-safe.
class ConnectionTable {
 public:
  static constexpr size_t kMostConnections = 8192;

  enum class Phase : uint8_t {
    kNew,        // It has made no request yet, or has not logged in.
    kReceiving,  // A request is on its way.
    kServing,    // The server has the next move, so the client has no time limit.
    kReplying,
    kIdle,     // Between requests.
    kClosing,  // The last reply is sent, and the client has a moment to stop sending.
  };

  // `protocol` is for the log. For `descriptor_limit`, see Acceptor. `transfer_time` is the limit
  // for each of kNew, kReceiving and kReplying, and `idle_time`, if set, that for kIdle.
  ConnectionTable(std::string protocol, int descriptor_limit, Duration transfer_time,
                  std::optional<Duration> idle_time);

  // A socket stays open until it is removed.
  void Add(int socket);
  void Remove(int socket);
  void Enter(int socket, Phase phase);
  // Counts a connection as that of a caller, for which `caller` is any number but zero. Until then,
  // it counts with all others that have shown no token.
  void Attribute(int socket, uint64_t caller);

 private:
  struct Connection {
    Phase phase = Phase::kNew;
    TimePoint since;
    uint64_t caller = 0;
  };
  using Connections = std::map<int, Connection>;

  void MakeRoom() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void CloseOverdue() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Connections::iterator Close(Connections::iterator connection, std::string_view reason)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::string protocol_;
  const size_t most_connections_;
  const Duration transfer_time_;
  const std::optional<Duration> idle_time_;
  Mutex mutex_;
  Connections connections_ ABSL_GUARDED_BY(mutex_);
  TimePoint warned_at_ ABSL_GUARDED_BY(mutex_) = kLongAgo;
  std::jthread timer_;
};

// Whether the client has closed the connection, or its own side of it.
bool HasStoppedSending(int socket);

}  // namespace artifact_bloom
