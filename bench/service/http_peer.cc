#include "bench/service/peers.h"
#include "bench/service/socket_peer.h"
#include "tests/harness/http.h"
#include "tests/harness/network.h"

namespace artifact_bloom {
namespace {

class HttpChecker final : public SocketPeer {
 public:
  HttpChecker(int port, size_t connections, bool is_latest)
      : query_(is_latest ? "" : "?cached=true"), received_(connections) {
    while (sockets_.size() < connections) {
      if (!sockets_.emplace_back(ConnectTo(port)).is_open())
        throw std::runtime_error("cannot open so many connections");
      AddSocket(sockets_.back().descriptor());
    }
  }

 private:
  void Queue(size_t connection, std::span<const Digest> digests) override {
    const Status sent =
        sockets_[connection].Write(Cat("GET /v1/catalogs/default/digests/", digests.front().Hex(),
                                       query_, " HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"));
    if (!sent.ok()) throw std::runtime_error(Cat(sent));
  }

  void Flush(size_t /*connection*/) override {}

  void Read(size_t connection) override {
    const size_t size = sockets_[connection].Read(buffer_).value();
    if (size == 0) throw std::runtime_error("the server closed a connection");
    received_[connection].append(buffer_.data(), size);
  }

  bool TakeReply(size_t connection, std::span<const Digest> /*asked*/,
                 std::vector<uint8_t>& exists) override {
    const std::optional<HttpReply> reply = TakeHttpReply(received_[connection]);
    if (!reply) return false;
    if (reply->status != 200 && reply->status != 404) throw std::runtime_error(reply->body);
    exists.assign(1, reply->status == 200 ? 1 : 0);
    return true;
  }

  const std::string query_;
  std::vector<File> sockets_;
  std::vector<std::string> received_;
  std::array<char, 4096> buffer_{};
};

}  // namespace

std::unique_ptr<Peer> HttpPeer(int port, size_t connections, bool is_latest) {
  return std::make_unique<HttpChecker>(port, connections, is_latest);
}

}  // namespace artifact_bloom
