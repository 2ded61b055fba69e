#pragma once

#include <microhttpd.h>

#include <atomic>
#include <mutex>

#include "server/http/exchange.h"
#include "server/http/socket_watch.h"

namespace artifact_bloom {

// What the requests of one listener share.
struct RequestContext {
  HeadHandler on_head;
  RequestBudget& budget;
  SocketWatch sockets;
  // Orders a reply from another thread against the suspending of its connection.
  std::mutex hand_over;
  // Both count from the end of a request's body: until its reply is sent, and until it is known.
  std::atomic<size_t> in_progress = 0;
  std::atomic<size_t> unanswered = 0;
  std::atomic<bool> is_draining = false;
};

// An exchange on a connection of libmicrohttpd. While it waits for its reply, the connection is
// suspended and holds no thread.
class HttpServerRequest final : public Exchange {
 public:
  // `method` and `path` outlive this.
  HttpServerRequest(RequestContext& context, MHD_Connection* connection, const char* method,
                    const char* path)
      : context_(context), connection_(connection), method_(method), path_(path) {}
  ~HttpServerRequest();

  // The library's calls, in order. The last comes again when the connection is resumed.
  MHD_Result OnHead();
  MHD_Result OnBodyPart(std::string_view part);
  MHD_Result OnEnd();

  std::string_view method() const override { return method_; }
  std::string_view path() const override { return path_; }
  Parameters parameters() const override;
  std::optional<std::string_view> Header(const char* name) const override;
  StatusOr<std::string> TakeJson() override;
  void KeepMemoryFor(uint64_t digests) override;
  CallLimits limits() const override { return {.stop = departure_.get_token()}; }
  void Reply(unsigned status, std::string json) override;

 private:
  int socket() const;
  Status Reserve(uint64_t bytes);
  MHD_Result SendReply();

  RequestContext& context_;
  MHD_Connection* const connection_;
  const std::string_view method_;
  const std::string_view path_;
  BodyHandler on_body_;
  uint64_t received_ = 0;
  std::string body_;
  RequestBudget::Reservation memory_;
  std::stop_source departure_;
  bool is_in_progress_ = false;
  // Under `hand_over`. The status is 0 until there is a reply.
  bool is_suspended_ = false;
  unsigned status_ = 0;
  std::string reply_;
};

}  // namespace artifact_bloom
