#pragma once

#include "server/acceptor.h"
#include "server/options.h"
#include "server/redis/connection.h"
#include "server/tls_keeper.h"

namespace artifact_bloom {

// The server of --redis-listen. Each connection belongs to one of its threads.
class RedisFrontEnd {
 public:
  // For `descriptor_limit`, see Acceptor.
  RedisFrontEnd(const ServerOptions& options, std::unique_ptr<ListenSocket> socket,
                int descriptor_limit, Services& services, const Gatekeeper& gatekeeper,
                const TlsKeeper& tls);
  // Requires that the registry is stopped, if any command has come.
  ~RedisFrontEnd();

  Status Start();
  // Begins no further command, and closes each connection once it has had its replies.
  void BeginDrain();
  // Waits for that until `timeout`, and then closes the rest.
  void FinishDrain(Duration timeout);

  const std::string& address() const { return acceptor_.name(); }

 private:
  void Accept(int client);
  void ForEachConnection(void (RedisConnection::*action)());

  RedisContext context_;
  const TlsKeeper& tls_;
  const size_t threads_;
  std::vector<std::unique_ptr<EventLoop>> loops_;
  size_t accepted_ = 0;
  Acceptor acceptor_;
};

}  // namespace artifact_bloom
