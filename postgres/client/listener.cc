#include "postgres/client/listener.h"

namespace artifact_bloom {

std::jthread StartListener(Pool& pool,
                           std::function<void(const std::optional<std::string>&)> wake) {
  const auto listen = [&pool, wake = std::move(wake)](const std::stop_token& stop) -> Status {
    AB_ASSIGN_OR_RETURN(const Pool::Lease connection, pool.Acquire(Lane::kSlow, {.stop = stop}));
    AB_RETURN_IF_ERROR(
        connection->Execute("LISTEN artifact_bloom", {pool.timeout(), {.stop = stop}}));
    wake(std::nullopt);
    while (true) {
      const auto catalogs = connection->AwaitNotifications(stop);
      if (!catalogs.ok()) {
        connection->Close();
        return catalogs.status();
      }
      for (const std::string& catalog : *catalogs) wake(catalog);
    }
  };
  return std::jthread([listen](const std::stop_token& stop) {
    do {
      listen(stop).IgnoreError();
    } while (SleepFor(500ms + Jitter(500ms), stop));
  });
}

}  // namespace artifact_bloom
