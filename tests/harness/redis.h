#pragma once

#include "platform/file.h"
#include "tests/harness/process.h"

namespace artifact_bloom {

// One connection in the Redis protocol to a port on loopback. Replies stay as they were sent.
class RespConnection {
 public:
  explicit RespConnection(int port);

  static std::string Format(const Strings& words);

  void Send(std::string_view bytes) const { socket_.Write(bytes).IgnoreError(); }
  // One whole reply, with a space for each CRLF within it. Empty once the connection is closed.
  // A string in it must have no CRLF of its own.
  std::string Receive();
  std::string operator()(const Strings& words) {
    Send(Format(words));
    return Receive();
  }
  // Sends all at once, and returns each one's reply.
  Strings Pipeline(const std::vector<Strings>& commands);

  const File& socket() const { return socket_; }

 private:
  std::string ReceiveLine();

  File socket_;
  std::string received_;
  size_t taken_ = 0;
};

}  // namespace artifact_bloom
