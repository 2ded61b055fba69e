#include "server/acceptor.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "src/util/log.h"
#include "src/util/time.h"

namespace artifact_bloom {

Status Acceptor::Start() {
  AB_RETURN_IF_ERROR(socket_->Listen());
  is_accepting_ = true;
  thread_ = std::jthread([this](const std::stop_token& stop) { Run(stop); });
  return OkStatus();
}

void Acceptor::Stop() {
  is_accepting_ = false;
  thread_ = {};
  socket_.reset();
}

// The system gives out the lowest free descriptor.
bool Acceptor::HasRoom() const {
  const File probe(eventfd(0, EFD_CLOEXEC));
  return is_accepting_ && probe.is_open() && probe.descriptor() < descriptor_limit_;
}

void Acceptor::Run(const std::stop_token& stop) {
  constexpr Duration kPause = 50ms;
  TimePoint warned_at = kLongAgo;
  const auto warn = [&](const Status& cause) {
    const TimePoint now = Clock::Real().Now();
    if (now - warned_at < 10s) return;
    warned_at = now;
    LogWarning("refusing connections: ", cause);
  };
  while (!stop.stop_requested()) {
    pollfd waiting{socket_->descriptor(), POLLIN, 0};
    if (poll(&waiting, 1, kPause / 1ms) <= 0) continue;
    const int client = accept4(waiting.fd, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (client >= descriptor_limit_) {
      close(client);
      warn(ResourceExhausted("about ", descriptor_limit_,
                             " are open; raise the limit on open files"));
    } else if (client >= 0) {
      const int on = 1;
      setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
      // As gRPC's listener does, so that a vanished client's unsent replies do not pile up.
      constexpr int kUnacknowledgedMs = 20'000;
      setsockopt(client, IPPROTO_TCP, TCP_USER_TIMEOUT, &kUnacknowledgedMs,
                 sizeof kUnacknowledgedMs);
      hand_over_(waiting.fd, client);
    } else if (errno != EAGAIN && errno != ECONNABORTED && errno != EINTR) {
      warn(SystemError("cannot accept"));
      SleepFor(kPause, stop);
    }
  }
}

}  // namespace artifact_bloom
