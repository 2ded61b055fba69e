#include "postgres/client/listener.h"

#include "src/util/log.h"

namespace artifact_bloom {

std::jthread StartListener(Pool& pool,
                           std::function<void(const std::optional<std::string>&)> wake) {
  return std::jthread([&pool, wake = std::move(wake)](const std::stop_token& stop) {
    bool is_failing = false;
    const auto listen = [&]() -> Status {
      AB_ASSIGN_OR_RETURN(const Pool::PooledConnection connection,
                          pool.Acquire(Lane::kSlow, {.stop = stop}));
      AB_RETURN_IF_ERROR(
          connection->Execute("LISTEN artifact_bloom", {pool.timeout(), {.stop = stop}}));
      if (std::exchange(is_failing, false)) LogInfo("LISTEN works again");
      wake(std::nullopt);
      while (true) {
        const auto notifications = connection->AwaitNotifications(stop);
        if (!notifications.ok()) {
          connection->Close();
          return notifications.status();
        }
        for (const auto& [process_id, catalog] : *notifications) {
          // This server follows its own writes without a poll.
          if (!pool.HasWrittenThrough(process_id)) wake(catalog);
        }
      }
    };
    do {
      const Status failure = listen();
      if (!stop.stop_requested() && !std::exchange(is_failing, true)) {
        LogWarning("LISTEN failed, so changes show only at the next poll: ", failure);
      }
    } while (SleepFor(500ms + Jitter(500ms), stop));
  });
}

}  // namespace artifact_bloom
