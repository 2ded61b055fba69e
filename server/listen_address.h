#pragma once

#include <sys/socket.h>

#include <string>

#include "src/util/status.h"

namespace artifact_bloom {

// HOST:PORT or unix:PATH. A host is resolved once, so what is checked is what is bound.
class ListenAddress {
 public:
  // Errors name `option`.
  static StatusOr<ListenAddress> Parse(const std::string& text, std::string_view option);

  // Whether only this machine can reach it.
  bool is_local() const { return is_local_; }
  // Empty for HOST:PORT.
  const std::string& socket_path() const { return socket_path_; }
  int port() const { return port_; }
  std::string WithPort(int port) const;

  // Whether it is 0.0.0.0 or [::].
  bool is_any() const { return numeric_host_ == "0.0.0.0" || numeric_host_ == "[::]"; }
  const std::string& option() const { return option_; }
  const sockaddr* raw() const { return reinterpret_cast<const sockaddr*>(&address_); }
  socklen_t raw_size() const { return address_size_; }

 private:
  Status ParseUnix(std::string_view path);
  Status ParseHostAndPort(const std::string& text);

  std::string option_;
  std::string socket_path_;
  std::string numeric_host_;
  int port_ = 0;
  bool is_local_ = true;
  sockaddr_storage address_{};
  socklen_t address_size_ = 0;
};

}  // namespace artifact_bloom
