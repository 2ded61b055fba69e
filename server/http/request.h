#pragma once

#include <microhttpd.h>

#include <atomic>

#include "server/connection_table.h"
#include "server/http/exchange.h"
#include "server/http/socket_watch.h"
#include "src/util/mutex.h"

namespace artifact_bloom {

// What the requests of one listener share.
struct RequestContext {
  HeadHandler on_head;
  RequestBudget& budget;
  ConnectionTable connections;
  SocketWatch sockets;
  // Keeps another thread from resuming a request's connection before the listener's thread has
  // suspended it. It guards the reply of each HttpServerRequest.
  Mutex hand_over;
  // The requests whose bodies have arrived and whose replies have not been sent, and those of them
  // whose replies are not known yet.
  std::atomic<size_t> in_progress = 0;
  std::atomic<size_t> unanswered = 0;
  std::atomic<bool> is_draining = false;
};

int SocketOf(MHD_Connection* connection);

// An exchange on a connection of libmicrohttpd. While it waits for its reply, the connection is
// suspended and holds no thread.
class HttpServerRequest final : public Exchange {
 public:
  // `method` and `target` outlive this.
  HttpServerRequest(RequestContext& context, MHD_Connection* connection, const char* method,
                    const char* target);
  ~HttpServerRequest();

  // The library's calls, in order. The last comes again when the connection is resumed.
  MHD_Result OnHead();
  MHD_Result OnBodyPart(std::string_view part);
  MHD_Result OnEnd();

  std::string_view method() const override { return method_; }
  std::string_view path() const override { return path_; }
  Parameters parameters() const override;
  std::optional<std::string_view> Header(const char* name) const override;
  void Attribute(const Caller& caller) override;
  StatusOr<std::string> TakeJson() override;
  void KeepMemoryFor(uint64_t digests) override;
  CallLimits limits() const override { return {.stop = departure_.get_token()}; }
  CallLimits WriteLimits() override;
  void AddHeader(const char* name, std::string value) override {
    headers_.emplace_back(name, std::move(value));
  }
  void Reply(unsigned status, std::string json) override;

 private:
  Status Reserve(uint64_t bytes);
  MHD_Result SendReply();

  RequestContext& context_;
  MHD_Connection* const connection_;
  const int socket_;
  const std::string_view method_;
  std::string_view path_;
  // The host in a target of the form http://HOST/PATH, which clients send to a proxy. Else empty.
  std::string_view authority_;
  MemoryShare share_;
  bool is_write_ = false;
  BodyHandler on_body_;
  uint64_t received_ = 0;
  std::string body_;
  RequestBudget::Reservation memory_;
  std::stop_source departure_;
  std::vector<std::pair<const char*, std::string>> headers_;
  bool is_in_progress_ = false;
  // Under `hand_over`. The status is 0 until there is a reply.
  bool is_suspended_ = false;
  unsigned status_ = 0;
  std::string reply_;
};

}  // namespace artifact_bloom
