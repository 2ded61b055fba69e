#pragma once

#include "server/connection_table.h"
#include "server/redis/session.h"
#include "server/redis/stream.h"

namespace artifact_bloom {

// What the connections of the Redis port share.
struct RedisContext {
  Services& services;
  const Gatekeeper& gatekeeper;
  ConnectionTable connections;
  // All clients that have not logged in count as one caller.
  MemoryShare share_without_token = std::make_shared<MemoryShare::element_type>(0);
  std::atomic<size_t> open_count = 0;
  std::atomic<bool> is_draining = false;
};

// Moves bytes between a client's socket and its session, within the limits on time and memory. It
// lives on its loop's thread, and holds no buffer while it is idle.
class RedisConnection final : public EventLoop::Handler,
                              public std::enable_shared_from_this<RedisConnection> {
 public:
  RedisConnection(RedisContext& context, EventLoop& loop, File socket, const TlsContext& tls);
  ~RedisConnection() override;

  // From here on the loop owns it.
  void Start();
  void OnEvents(uint32_t events) override;
  // Does all that can be done without reading. Call it when a drain begins, too.
  void Advance();
  void Close();

 private:
  void Receive();
  void Serve(std::string_view fresh);
  bool Send();
  bool MayServe() const;
  Status ReserveMemory();
  void NotePhase();
  void ChooseEvents();

  RedisContext& context_;
  EventLoop& loop_;
  Stream stream_;
  std::shared_ptr<RedisSession> session_;

  // What has arrived, and the session has not used yet.
  std::string input_;
  // How much of the session's output has been sent.
  size_t sent_ = 0;
  // What has arrived since the session ended.
  size_t discarded_bytes_ = 0;
  RequestBudget::Reservation memory_;
  uint32_t events_ = EPOLLIN;
  ConnectionTable::Phase phase_ = ConnectionTable::Phase::kNew;
  // Whether a command or a part of a reply has got through since the phase was noted.
  bool has_progressed_ = false;
  bool has_input_ended_ = false;
  bool has_output_ended_ = false;
  bool is_closed_ = false;
};

}  // namespace artifact_bloom
