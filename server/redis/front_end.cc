#include "server/redis/front_end.h"

namespace artifact_bloom {

RedisFrontEnd::RedisFrontEnd(const ServerOptions& options, std::unique_ptr<ListenSocket> socket,
                             int descriptor_limit, Services& services, const Gatekeeper& gatekeeper,
                             const TlsKeeper& tls)
    // As with Redis, a client that has logged in may stay idle for any time.
    : context_{services, gatekeeper,
               ConnectionTable("Redis", descriptor_limit, options.client_timeout, std::nullopt)},
      tls_(tls),
      threads_(options.ThreadCount()),
      acceptor_(std::move(socket), descriptor_limit,
                [this](int /*listener*/, int client) { Accept(client); }) {}

RedisFrontEnd::~RedisFrontEnd() {
  BeginDrain();
  FinishDrain(0s);
}

Status RedisFrontEnd::Start() {
  while (loops_.size() < threads_) {
    AB_ASSIGN_OR_RETURN(std::unique_ptr<EventLoop> loop, EventLoop::Start(threads_));
    loops_.push_back(std::move(loop));
  }
  return acceptor_.Start();
}

void RedisFrontEnd::BeginDrain() {
  acceptor_.Stop();
  context_.is_draining = true;
  ForEachConnection(&RedisConnection::Advance);
}

void RedisFrontEnd::FinishDrain(Duration timeout) {
  const TimePoint give_up_at = Clock::Real().Now() + timeout;
  while (context_.open_count > 0 && Clock::Real().Now() < give_up_at)
    std::this_thread::sleep_for(1ms);
  ForEachConnection(&RedisConnection::Close);
}

void RedisFrontEnd::Accept(int client) {
  EventLoop& loop = *loops_[accepted_++ % loops_.size()];
  loop.Post([this, &loop, client] {
    std::make_shared<RedisConnection>(context_, loop, File(client), tls_.context())->Start();
  });
}

void RedisFrontEnd::ForEachConnection(void (RedisConnection::*action)()) {
  for (const std::unique_ptr<EventLoop>& loop : loops_) {
    loop->Post([&loop = *loop, action] {
      for (const auto& handler : loop.handlers())
        (static_cast<RedisConnection&>(*handler).*action)();
    });
  }
}

}  // namespace artifact_bloom
