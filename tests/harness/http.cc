#include "tests/harness/http.h"

#include <sys/socket.h>

#include <algorithm>
#include <csignal>

#include "tests/harness/network.h"

namespace artifact_bloom {

HttpConnection::HttpConnection(int port) : socket_(ConnectTo(port)) {
  std::signal(SIGPIPE, SIG_IGN);
}

std::string HttpConnection::Format(std::string_view method, std::string_view target,
                                   std::string_view body, const Strings& headers) {
  Strings usual = {"Host: 127.0.0.1"};
  if (method == "POST")
    usual = usual + Strings{"Content-Type: application/json", Cat("Content-Length: ", body.size())};
  std::erase_if(usual, [&](const std::string& line) {
    return std::ranges::any_of(headers, [&](const std::string& given) {
      return given.starts_with(line.substr(0, line.find(':')));
    });
  });
  std::string request = Cat(method, " ", target, " HTTP/1.1\r\n");
  for (const std::string& line : usual + headers) request += line + "\r\n";
  return Cat(request, "\r\n", body);
}

void HttpConnection::CloseOwnSide() const { shutdown(socket_.descriptor(), SHUT_WR); }

HttpReply HttpConnection::Receive(bool has_body) {
  std::array<char, 16 << 10> buffer{};
  while (true) {
    if (std::optional<HttpReply> reply = TakeHttpReply(received_, has_body)) return *reply;
    const size_t size = socket_.Read(buffer).value_or(0);
    if (size == 0) return {};
    received_.append(buffer.data(), size);
  }
}

std::optional<HttpReply> TakeHttpReply(std::string& received, bool has_body) {
  constexpr std::string_view kLength = "Content-Length: ";
  constexpr std::string_view kEndOfHead = "\r\n\r\n";
  const size_t head_size = received.find(kEndOfHead);
  if (head_size == std::string::npos) return std::nullopt;
  const size_t start = head_size + kEndOfHead.size();
  const size_t size =
      has_body ? std::stoul(received.substr(received.find(kLength) + kLength.size(), 12)) : 0;
  if (received.size() < start + size) return std::nullopt;
  HttpReply reply{std::stoi(received.substr(received.find(' '), 4)), received.substr(0, start),
                  received.substr(start, size)};
  received.erase(0, start + size);
  return reply;
}

}  // namespace artifact_bloom
