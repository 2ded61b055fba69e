#include "server/listen_address.h"

#include <netdb.h>
#include <sys/un.h>

#include <array>
#include <cstring>
#include <memory>

#include "absl/strings/numbers.h"

namespace artifact_bloom {

StatusOr<ListenAddress> ListenAddress::Parse(const std::string& text, std::string_view option) {
  ListenAddress address;
  address.option_ = option;
  // gRPC writes an absolute path as unix:/a or as unix:///a.
  const std::string_view scheme = text.starts_with("unix:///") ? "unix://" : "unix:";
  const std::string_view path = std::string_view(text).substr(std::min(scheme.size(), text.size()));
  AB_RETURN_IF_ERROR(WithContext(
      text.starts_with("unix:") ? address.ParseUnix(path) : address.ParseHostAndPort(text), option,
      " ", Quoted(text)));
  return address;
}

Status ListenAddress::ParseUnix(std::string_view path) {
  auto& unix_address = reinterpret_cast<sockaddr_un&>(address_);
  if (path.empty() || path.size() >= sizeof unix_address.sun_path) {
    return InvalidArgument("a socket's path must have 1 to 107 bytes");
  }
  socket_path_ = path;
  unix_address.sun_family = AF_UNIX;
  path.copy(unix_address.sun_path, path.size());
  address_size_ = sizeof unix_address;
  return OkStatus();
}

Status ListenAddress::ParseHostAndPort(const std::string& text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string::npos || !absl::SimpleAtoi(text.substr(colon + 1), &port_) ||
      port_ < 0 || port_ > 65535) {
    return InvalidArgument("expected HOST:PORT or unix:PATH");
  }
  std::string host = colon == 0 ? "0.0.0.0" : text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host == "localhost") host = "127.0.0.1";
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), Cat(port_).c_str(), &hints, &found); error != 0) {
    return InvalidArgument(gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(found, freeaddrinfo);
  address_size_ = found->ai_addrlen;
  std::memcpy(&address_, found->ai_addr, address_size_);
  std::array<char, NI_MAXHOST> numeric{};
  getnameinfo(found->ai_addr, address_size_, numeric.data(), numeric.size(), nullptr, 0,
              NI_NUMERICHOST);
  numeric_host_ = found->ai_family == AF_INET6 ? Cat("[", numeric.data(), "]") : numeric.data();
  is_local_ = numeric_host_.starts_with("127.") || numeric_host_ == "[::1]";
  return OkStatus();
}

std::string ListenAddress::WithPort(int port) const {
  return socket_path_.empty() ? Cat(numeric_host_, ":", port) : "unix:" + socket_path_;
}

}  // namespace artifact_bloom
