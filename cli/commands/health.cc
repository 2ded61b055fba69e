#include <iostream>

#include "cli/commands/command.h"
#include "cli/support/options.h"
#include "platform/http_client.h"
#include "server/listen_address.h"

namespace artifact_bloom {
namespace {

class HealthCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer(
        "Exits 0 if the server can answer, and 1 if not, as a container's health check must.");
    FromEnvironment(
        AddText(app, "--metrics-listen", "HOST:PORT", address_, "Where the server has /readyz"));
  }

  StatusOr<int> Run() {
    AB_ASSIGN_OR_RETURN(const ListenAddress parsed,
                        ListenAddress::Parse(address_, "--metrics-listen"));
    std::string address = parsed.WithPort(parsed.port());
    if (address.starts_with("0.0.0.0:")) address = Cat("127.0.0.1:", parsed.port());
    if (address.starts_with("[::]:")) address = Cat("[::1]:", parsed.port());
    if (secure_getenv("ARTIFACT_BLOOM_SERVER") != nullptr) {
      std::cerr << "health asks --metrics-listen, which is " << address
                << ", and not ARTIFACT_BLOOM_SERVER\n";
    }
    const auto response =
        HttpClient().Send({.url = Cat("http://", address, "/readyz"), .timeout = 3s}, {});
    const bool is_ready = response.ok() && response->status == 200;
    std::cout << (is_ready ? "ready" : "not ready")
              << (response.ok() ? "" : Cat(": ", response.status())) << '\n';
    return is_ready ? 0 : 1;
  }

 private:
  std::string address_ = "127.0.0.1:9464";
};

}  // namespace

void AddHealth(CLI::App& app, Action& action) {
  AddCommand<HealthCommand>(app, action, "health", "Ask a server whether it is ready");
}

}  // namespace artifact_bloom
