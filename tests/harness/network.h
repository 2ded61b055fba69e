#pragma once

#include <atomic>
#include <functional>
#include <list>
#include <mutex>
#include <string>
#include <thread>

#include "platform/file.h"
#include "platform/http_client.h"

// Everything here is on loopback.
namespace artifact_bloom {

// A port that no other test will be given while this process lives.
int FreePort();
std::string LoopbackAddress(int port);
// A socket that listens, and that accepts only if its owner does.
File ListenOn(int port);
bool IsListening(int port);
// Not open if nobody listens.
File ConnectTo(int port);
// Whether the other side has neither sent anything nor closed.
bool IsSilent(const File& socket);

// Status 0 if there was no answer.
HttpResponse HttpGet(const std::string& url);

// Runs `serve` on a thread of its own for each connection.
class TcpServer {
 public:
  using Handler = std::function<void(const File& client, const std::stop_token& stop)>;
  explicit TcpServer(Handler serve);

  int port() const { return port_; }

 private:
  const int port_ = FreePort();
  const File listener_ = ListenOn(port_);
  const Handler serve_;
  std::list<std::jthread> connections_;
  std::jthread acceptor_;
};

// Passes connections on to another port, and breaks them on demand.
class Proxy {
 public:
  explicit Proxy(int target_port);

  int port() const { return server_.port(); }
  void CutAll() {
    ++cuts_;
    loses_replies_ = false;
  }
  // Once so many more bytes have come from the server.
  void CutAllAfter(int64_t bytes) { bytes_until_cut_ = bytes; }
  // Until the next CutAll, requests arrive and their replies do not.
  void LoseReplies() { loses_replies_ = true; }
  void DropNext() { drops_next_ = true; }
  // A connection that sends `text` is cut once it has then received `bytes`. Empty: none is.
  void CutAfter(std::string text, size_t bytes);
  // What a client sends is held back while it holds `text`. Empty: nothing is. With `after`, only
  // on a connection that has sent that before.
  void Hold(std::string text, std::string after = "");
  bool is_holding() const { return holding_ > 0; }

 private:
  void Relay(const File& client, const std::stop_token& stop);
  bool Matches(std::string_view sent, const std::string& text);

  const int target_port_;
  std::atomic<int> cuts_ = 0;
  std::atomic<bool> drops_next_ = false;
  std::atomic<bool> loses_replies_ = false;
  std::atomic<int64_t> bytes_until_cut_ = -1;
  std::atomic<int> holding_ = 0;
  std::atomic<size_t> cut_bytes_ = 0;
  std::mutex mutex_;
  std::string cut_text_;
  std::string held_text_;
  std::string held_after_;
  TcpServer server_{
      [this](const File& client, const std::stop_token& stop) { Relay(client, stop); }};
};

// An HTTP server. `respond` gets a request with its body, and may be called from several threads.
TcpServer::Handler HttpHandler(std::function<HttpResponse(const std::string& request)> respond);

}  // namespace artifact_bloom
