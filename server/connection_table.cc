#include "server/connection_table.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>

#include "src/util/log.h"

namespace artifact_bloom {

ConnectionTable::ConnectionTable(std::string protocol, int descriptor_limit, Duration transfer_time,
                                 std::optional<Duration> idle_time)
    : protocol_(std::move(protocol)),
      // The port must be full before the descriptors run out, for a new client is then turned away.
      most_connections_(std::min<size_t>(kMostConnections, descriptor_limit * 3 / 4)),
      transfer_time_(transfer_time),
      idle_time_(idle_time),
      timer_([this](const std::stop_token& stop) {
        while (SleepFor(250ms, stop)) {
          const MutexLock lock(mutex_);
          CloseOverdue();
        }
      }) {}

void ConnectionTable::Add(int socket) {
  const MutexLock lock(mutex_);
  if (connections_.size() >= most_connections_) MakeRoom();
  connections_[socket] = {.since = Clock::Real().Now()};
}

void ConnectionTable::Remove(int socket) {
  const MutexLock lock(mutex_);
  connections_.erase(socket);
}

void ConnectionTable::Enter(int socket, Phase phase) {
  const MutexLock lock(mutex_);
  const auto entry = connections_.find(socket);
  if (entry != connections_.end())
    entry->second = {phase, Clock::Real().Now(), entry->second.caller};
}

void ConnectionTable::Attribute(int socket, uint64_t caller) {
  const MutexLock lock(mutex_);
  const auto entry = connections_.find(socket);
  if (entry != connections_.end()) entry->second.caller = caller;
}

void ConnectionTable::MakeRoom() {
  std::map<uint64_t, size_t> counts;
  for (const auto& [socket, connection] : connections_) ++counts[connection.caller];
  const uint64_t greediest =
      std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; })->first;
  // Of that caller's connections, the one that has waited longest for its client.
  const auto victim = std::ranges::min_element(connections_, {}, [&](const auto& entry) {
    const Connection& connection = entry.second;
    return std::tuple(connection.caller != greediest, connection.phase == Phase::kServing,
                      connection.since);
  });
  Close(victim, greediest == 0
                    ? "the port is full, mostly of clients that have made no valid request"
                    : "the port is full, mostly of one caller's");
}

void ConnectionTable::CloseOverdue() {
  const TimePoint now = Clock::Real().Now();
  for (auto entry = connections_.begin(); entry != connections_.end();) {
    const Connection& connection = entry->second;
    constexpr Duration kClosingTime = 1s;
    if (connection.phase == Phase::kClosing && now - connection.since > kClosingTime) {
      shutdown(entry->first, SHUT_RDWR);
      entry = connections_.erase(entry);
      continue;
    }
    const std::optional<Duration> limit =
        connection.phase == Phase::kIdle ? idle_time_ : transfer_time_;
    const bool is_overdue =
        connection.phase != Phase::kServing && limit && now - connection.since > *limit;
    entry = is_overdue ? Close(entry, "a request or a reply took longer than --client-timeout")
                       : std::next(entry);
  }
}

// Its front end then finds the connection ended, and frees what it holds.
ConnectionTable::Connections::iterator ConnectionTable::Close(Connections::iterator connection,
                                                              std::string_view reason) {
  constexpr Duration kBetweenWarnings = 10s;
  if (const TimePoint now = Clock::Real().Now(); now - warned_at_ >= kBetweenWarnings) {
    warned_at_ = now;
    LogWarning("closing ", protocol_, " connections: ", reason);
  }
  shutdown(connection->first, SHUT_RDWR);
  return connections_.erase(connection);
}

bool HasStoppedSending(int socket) {
  pollfd client{socket, POLLRDHUP, 0};
  return poll(&client, 1, 0) > 0;
}

}  // namespace artifact_bloom
