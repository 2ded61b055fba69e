#pragma once

#include <string>

#include "platform/file.h"
#include "tests/harness/process.h"

namespace artifact_bloom {

struct HttpReply {
  // 0 if there was none.
  int status = 0;
  std::string head;
  std::string body;
};

// One keep-alive connection to a port on loopback, which sends exactly what it is told to.
class HttpConnection {
 public:
  explicit HttpConnection(int port);

  // `headers` replace those of the same name: Host, and for a body its type and length.
  static std::string Format(std::string_view method, std::string_view target,
                            std::string_view body = "", const Strings& headers = {});

  void Send(std::string_view bytes) const { socket_.Write(bytes).IgnoreError(); }
  void CloseOwnSide() const;
  HttpReply Receive(bool has_body = true);

  HttpReply Get(std::string_view target, const Strings& headers = {}) {
    Send(Format("GET", target, "", headers));
    return Receive();
  }
  HttpReply Post(std::string_view target, std::string_view body, const Strings& headers = {}) {
    Send(Format("POST", target, body, headers));
    return Receive();
  }

 private:
  File socket_;
  std::string received_;
};

// Takes the first reply off `received`, if it is whole.
std::optional<HttpReply> TakeHttpReply(std::string& received, bool has_body = true);

}  // namespace artifact_bloom
