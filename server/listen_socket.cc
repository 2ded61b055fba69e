#include "server/listen_socket.h"

#include <netinet/in.h>
#include <sys/stat.h>
#include <unistd.h>

namespace artifact_bloom {
namespace {

File NewSocket(int family) {
  return File(socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

void SetOption(const File& socket, int level, int name, int value) {
  setsockopt(socket.descriptor(), level, name, &value, sizeof value);
}

// A killed server leaves its socket's path behind. One that answers is another server's.
void RemoveIfAbandoned(const ListenAddress& address) {
  std::error_code ignored;
  if (!std::filesystem::is_socket(address.socket_path(), ignored)) return;
  const File probe = NewSocket(AF_UNIX);
  if (connect(probe.descriptor(), address.raw(), address.raw_size()) != 0 &&
      errno == ECONNREFUSED) {
    unlink(address.socket_path().c_str());
  }
}

// Not open if that cannot be done.
File BindBothFamilies(int port) {
  File file = NewSocket(AF_INET6);
  SetOption(file, SOL_SOCKET, SO_REUSEADDR, 1);
  SetOption(file, IPPROTO_IPV6, IPV6_V6ONLY, 0);
  const sockaddr_in6 any{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  if (bind(file.descriptor(), reinterpret_cast<const sockaddr*>(&any), sizeof any) != 0) return {};
  return file;
}

Status CannotListen(const ListenAddress& address) {
  return FailedPrecondition(SystemError("cannot listen on ", address.WithPort(address.port())),
                            "; free the address, or choose another with ", address.option());
}

}  // namespace

StatusOr<std::unique_ptr<ListenSocket>> ListenSocket::Bind(const ListenAddress& address,
                                                           const Options& options) {
  const std::string& path = address.socket_path();
  if (!path.empty()) RemoveIfAbandoned(address);
  File file;
  if (options.is_dual_stack && address.is_any()) file = BindBothFamilies(address.port());
  if (!file.is_open()) {
    file = NewSocket(address.raw()->sa_family);
    SetOption(file, SOL_SOCKET, SO_REUSEADDR, 1);
    if (bind(file.descriptor(), address.raw(), address.raw_size()) != 0)
      return CannotListen(address);
  }
  std::unique_ptr<ListenSocket> bound(new ListenSocket(address, std::move(file)));
  if (options.mode && !path.empty() && chmod(path.c_str(), *options.mode) != 0) {
    return SystemError("cannot set --socket-mode on ", path);
  }
  return bound;
}

ListenSocket::~ListenSocket() {
  if (!address_.socket_path().empty()) unlink(address_.socket_path().c_str());
}

Status ListenSocket::Listen() const {
  return listen(descriptor(), SOMAXCONN) == 0 ? OkStatus() : CannotListen(address_);
}

std::string ListenSocket::name() const {
  // The port is at the same place for both IP families.
  sockaddr_in6 bound{};
  socklen_t size = sizeof bound;
  getsockname(descriptor(), reinterpret_cast<sockaddr*>(&bound), &size);
  return address_.WithPort(ntohs(bound.sin6_port));
}

}  // namespace artifact_bloom
