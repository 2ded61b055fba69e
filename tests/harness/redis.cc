#include "tests/harness/redis.h"

#include <array>

#include "tests/harness/network.h"

namespace artifact_bloom {

RespConnection::RespConnection(int port) : socket_(ConnectTo(port)) {}

std::string RespConnection::Format(const Strings& words) {
  std::string command = Cat("*", words.size(), "\r\n");
  for (const std::string& word : words) command += Cat("$", word.size(), "\r\n", word, "\r\n");
  return command;
}

std::string RespConnection::Receive() {
  std::string reply = ReceiveLine();
  if (reply.starts_with('*') || reply.starts_with('%')) {
    const int elements = std::stoi(reply.substr(1)) * (reply[0] == '%' ? 2 : 1);
    for (int i = 0; i < elements; ++i) reply += " " + Receive();
  } else if (reply.starts_with('$') && reply != "$-1") {
    reply += " " + ReceiveLine();
  }
  return reply;
}

Strings RespConnection::Pipeline(const std::vector<Strings>& commands) {
  std::string bytes;
  for (const Strings& command : commands) bytes += Format(command);
  Send(bytes);
  Strings replies(commands.size());
  for (std::string& reply : replies) reply = Receive();
  return replies;
}

std::string RespConnection::ReceiveLine() {
  size_t end = 0;
  while ((end = received_.find("\r\n", taken_)) == std::string::npos) {
    std::array<char, 16 << 10> buffer{};
    const size_t size = socket_.Read(buffer).value_or(0);
    if (size == 0) return "";
    received_.erase(0, std::exchange(taken_, 0)).append(buffer.data(), size);
  }
  const size_t start = std::exchange(taken_, end + 2);
  return received_.substr(start, end - start);
}

}  // namespace artifact_bloom
