#pragma once

#include <optional>
#include <string>

#include "platform/file.h"
#include "server/listen_address.h"

namespace artifact_bloom {

// A socket of this server. A Unix socket's path is removed with it.
class ListenSocket {
 public:
  struct Options {
    // For a Unix socket. It is set before anyone can connect.
    std::optional<unsigned> mode;
    // Whether 0.0.0.0 takes IPv6 too, where the machine has it.
    bool is_dual_stack = false;
  };

  // Claims the address. Nobody can connect before Listen.
  static StatusOr<std::unique_ptr<ListenSocket>> Bind(const ListenAddress& address,
                                                      const Options& options);
  ~ListenSocket();

  Status Listen() const;

  // It does not block.
  int descriptor() const { return file_.descriptor(); }
  const ListenAddress& address() const { return address_; }
  // With the port that was chosen, if the one asked for was 0.
  std::string name() const;

 private:
  ListenSocket(ListenAddress address, File file)
      : address_(std::move(address)), file_(std::move(file)) {}

  const ListenAddress address_;
  const File file_;
};

}  // namespace artifact_bloom
