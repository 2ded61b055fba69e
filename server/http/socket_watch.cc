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

void SocketWatch::Watch(int socket, const std::stop_source& departure, bool heeds_half_close) {
  const MutexLock lock(mutex_);
  watched_.insert_or_assign(socket, Watched{departure, heeds_half_close});
}

void SocketWatch::Unwatch(int socket) {
  const MutexLock lock(mutex_);
  watched_.erase(socket);
}

void SocketWatch::DismissAll() {
  MutexLock lock(mutex_);
  const auto all = watched_;
  lock.Unlock();
  for (const auto& [socket, watched] : all) watched.departure.request_stop();
}

void SocketWatch::Linger(int socket) {
  constexpr size_t kMostLingering = 32;
  const MutexLock lock(mutex_);
  if (lingering_.size() < kMostLingering)
    lingering_.push_back({File(fcntl(socket, F_DUPFD_CLOEXEC, 0)), Clock::Real().Now() + 5s});
}

void SocketWatch::NoticeDepartures() {
  std::vector<std::stop_source> gone;
  MutexLock lock(mutex_);
  std::vector<pollfd> sockets;
  sockets.reserve(watched_.size());
  for (const auto& [socket, watched] : watched_)
    sockets.push_back({socket, static_cast<int16_t>(watched.heeds_half_close ? POLLRDHUP : 0), 0});
  poll(sockets.data(), sockets.size(), 0);
  for (const pollfd& socket : sockets) {
    if (socket.revents != 0) gone.push_back(watched_.at(socket.fd).departure);
  }
  // A stop may bring the reply, which ends the watch.
  lock.Unlock();
  for (const std::stop_source& departure : gone) departure.request_stop();
}

void SocketWatch::DropLateInput() {
  constexpr int kReadsPerTurn = 64;
  MutexLock lock(mutex_);
  if (lingering_.empty()) return;
  std::list<Lingering> taken = std::exchange(lingering_, {});
  lock.Unlock();
  std::vector<char> ignored(64 << 10);
  std::erase_if(taken, [&](const Lingering& client) {
    ssize_t size = 1;
    for (int i = 0; i < kReadsPerTurn && size > 0; ++i)
      size = recv(client.socket.descriptor(), ignored.data(), ignored.size(), MSG_DONTWAIT);
    return size == 0 || (size < 0 && errno != EAGAIN) || Clock::Real().Now() > client.until;
  });
  lock.Lock();
  lingering_.splice(lingering_.end(), taken);
}

}  // namespace artifact_bloom
