#include "tests/harness/network.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <csignal>
#include <stdexcept>

#include "src/util/random.h"
#include "tests/support/samples.h"

namespace artifact_bloom {
namespace {

// Binds or connects. The result is not open if that fails.
File OpenSocket(int port, int (*use)(int, const sockaddr*, socklen_t)) {
  File file(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  setsockopt(file.descriptor(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  setsockopt(file.descriptor(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  if (use(file.descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    return {};
  return file;
}

bool IsReadable(const File& file) {
  pollfd waiting{file.descriptor(), POLLIN, 0};
  return poll(&waiting, 1, 20) > 0;
}

}  // namespace

// Below the ports that the kernel gives to clients. An abstract socket holds the claim.
int FreePort() {
  while (true) {
    const int port = 20'000 + static_cast<int>(SecretRandom() % 12'000);
    sockaddr_un claim{AF_UNIX};
    Cat("artifact-bloom-test-port-", port).copy(&claim.sun_path[1], 100);
    const int holder = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (bind(holder, reinterpret_cast<const sockaddr*>(&claim), sizeof claim) == 0 &&
        OpenSocket(port, bind).is_open()) {
      return port;
    }
    close(holder);
  }
}

std::string LoopbackAddress(int port) { return Cat("127.0.0.1:", port); }

File ListenOn(int port) {
  File file = OpenSocket(port, bind);
  if (listen(file.descriptor(), 128) != 0) throw std::runtime_error(Cat("cannot listen on ", port));
  return file;
}

File ConnectTo(int port) { return OpenSocket(port, connect); }
bool IsListening(int port) { return ConnectTo(port).is_open(); }

bool IsSilent(const File& socket) {
  pollfd waiting{socket.descriptor(), POLLIN, 0};
  return poll(&waiting, 1, 0) == 0;
}

HttpResponse HttpGet(const std::string& url) {
  return HttpClient().Send({.url = url}, {}).value_or(HttpResponse{});
}

TcpServer::TcpServer(Handler serve) : serve_(std::move(serve)) {
  std::signal(SIGPIPE, SIG_IGN);
  acceptor_ = std::jthread([this](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      if (!IsReadable(listener_)) continue;
      const int client = accept4(listener_.descriptor(), nullptr, nullptr, SOCK_CLOEXEC);
      connections_.emplace_back(
          [this, client](const std::stop_token& end) { serve_(File(client), end); });
    }
  });
}

Proxy::Proxy(int target_port) : target_port_(target_port) {}

void Proxy::CutAfter(std::string text, size_t bytes) {
  const std::lock_guard lock(mutex_);
  cut_text_ = std::move(text);
  cut_bytes_ = bytes;
}

void Proxy::Hold(std::string text, std::string after) {
  const std::lock_guard lock(mutex_);
  held_text_ = std::move(text);
  held_after_ = after.empty() ? held_text_ : std::move(after);
}

bool Proxy::Matches(std::string_view sent, const std::string& text) {
  const std::lock_guard lock(mutex_);
  return !text.empty() && sent.contains(text);
}

void Proxy::Relay(const File& client, const std::stop_token& stop) {
  if (drops_next_.exchange(false)) return;
  const File server = OpenSocket(target_port_, connect);
  std::vector<char> buffer(64 << 10);
  size_t bytes_left = std::numeric_limits<size_t>::max();
  bool may_hold = false;
  for (const int cuts = cuts_; server.is_open() && cuts == cuts_ && !stop.stop_requested();) {
    std::array<pollfd, 2> ends = {
        {{client.descriptor(), POLLIN, 0}, {server.descriptor(), POLLIN, 0}}};
    if (poll(ends.data(), ends.size(), 20) <= 0) continue;
    const bool is_from_client = ends[0].revents != 0;
    std::string_view bytes(buffer.data(),
                           (is_from_client ? client : server).Read(buffer).value_or(0));
    if (is_from_client) {
      if (Matches(bytes, cut_text_)) bytes_left = std::min<size_t>(bytes_left, cut_bytes_);
      may_hold = may_hold || Matches(bytes, held_after_);
      if (may_hold && Matches(bytes, held_text_)) {
        ++holding_;
        Eventually([&] { return stop.stop_requested() || !Matches(bytes, held_text_); });
        --holding_;
      }
    } else if (!bytes.empty() && (loses_replies_ || cuts != cuts_)) {
      continue;
    } else {
      bytes = bytes.substr(0, bytes_left);
      bytes_left -= bytes.size();
      const int64_t size = std::ssize(bytes);
      if (bytes_until_cut_ > 0 && bytes_until_cut_.fetch_sub(size) <= size) CutAll();
    }
    if (bytes.empty() || !(is_from_client ? server : client).Write(bytes).ok()) return;
    if (!is_from_client && bytes_left == 0) return;
  }
}

static bool IsWholeRequest(const std::string& request) {
  constexpr std::string_view kLength = "Content-Length: ";
  const size_t end_of_head = request.find("\r\n\r\n");
  if (end_of_head == std::string::npos) return false;
  const size_t length = request.find(kLength);
  return length > end_of_head ||
         request.size() >= end_of_head + 4 + std::stoul(request.substr(length + kLength.size()));
}

TcpServer::Handler HttpHandler(std::function<HttpResponse(const std::string&)> respond) {
  return [respond = std::move(respond)](const File& client, const std::stop_token& stop) {
    std::string request;
    std::array<char, 4096> buffer{};
    while (!stop.stop_requested()) {
      if (!IsReadable(client)) continue;
      const size_t size = client.Read(buffer).value_or(0);
      if (size == 0) return;
      if (!IsWholeRequest(request.append(buffer.data(), size))) continue;
      const bool is_head = request.starts_with("HEAD ");
      const HttpResponse response = respond(std::exchange(request, {}));
      client
          .Write(Cat("HTTP/1.1 ", response.status, " X\r\nContent-Length: ", response.body.size(),
                     response.redirected_to.empty() ? "" : "\r\nLocation: ", response.redirected_to,
                     response.bucket_region.empty() ? "" : "\r\nx-amz-bucket-region: ",
                     response.bucket_region, "\r\n\r\n", is_head ? "" : response.body))
          .IgnoreError();
    }
  };
}

}  // namespace artifact_bloom
