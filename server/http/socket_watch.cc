#include "server/http/socket_watch.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include <vector>

namespace artifact_bloom {

SocketWatch::SocketWatch()
    : thread_([this](const std::stop_token& stop) {
        while (SleepFor(25ms, stop)) {
          NoticeDepartures();
          DropLateInput();
        }
      }) {}

void SocketWatch::Watch(int socket, const std::stop_source& departure) {
  const std::lock_guard lock(mutex_);
  watched_.insert_or_assign(socket, departure);
}

void SocketWatch::Unwatch(int socket) {
  const std::lock_guard lock(mutex_);
  watched_.erase(socket);
}

void SocketWatch::DismissAll() {
  std::unique_lock lock(mutex_);
  const auto all = watched_;
  lock.unlock();
  for (const auto& [socket, departure] : all) departure.request_stop();
}

void SocketWatch::Linger(int socket) {
  constexpr size_t kMostLingering = 32;
  const std::lock_guard lock(mutex_);
  if (lingering_.size() < kMostLingering)
    lingering_.push_back({File(fcntl(socket, F_DUPFD_CLOEXEC, 0)), Clock::Real().Now() + 5s});
}

void SocketWatch::NoticeDepartures() {
  std::vector<std::stop_source> gone;
  std::unique_lock lock(mutex_);
  std::vector<pollfd> sockets;
  sockets.reserve(watched_.size());
  for (const auto& [socket, departure] : watched_) sockets.push_back({socket, POLLRDHUP, 0});
  poll(sockets.data(), sockets.size(), 0);
  for (const pollfd& socket : sockets) {
    if (socket.revents != 0) gone.push_back(watched_.at(socket.fd));
  }
  // A stop may bring the reply, which ends the watch.
  lock.unlock();
  for (const std::stop_source& departure : gone) departure.request_stop();
}

void SocketWatch::DropLateInput() {
  constexpr int kReadsPerTurn = 64;
  std::unique_lock lock(mutex_);
  if (lingering_.empty()) return;
  std::list<Lingering> taken = std::exchange(lingering_, {});
  lock.unlock();
  std::vector<char> ignored(64 << 10);
  std::erase_if(taken, [&](const Lingering& client) {
    ssize_t size = 1;
    for (int i = 0; i < kReadsPerTurn && size > 0; ++i)
      size = recv(client.socket.descriptor(), ignored.data(), ignored.size(), MSG_DONTWAIT);
    return size == 0 || (size < 0 && errno != EAGAIN) || Clock::Real().Now() > client.until;
  });
  lock.lock();
  lingering_.splice(lingering_.end(), taken);
}

}  // namespace artifact_bloom
