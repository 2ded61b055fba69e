#include <csignal>
#include <thread>

#include "cli/commands/command.h"
#include "cli/support/serve_settings.h"
#include "postgres/schema/scripts.h"
#include "server/logging.h"
#include "server/server.h"
#include "src/util/log.h"

namespace artifact_bloom {
namespace {

// Turns SIGINT and SIGTERM into a stop, and SIGHUP into a flag. Call it before any other thread
// starts, so that all of them leave the signals to this one.
std::jthread WatchSignals(const std::stop_source& target, std::atomic<bool>& wants_reload) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return std::jthread([signals, target, &wants_reload](const std::stop_token& stop) {
    const timespec slice{0, 50'000'000};
    while (!stop.stop_requested()) {
      const int number = sigtimedwait(&signals, nullptr, &slice);
      if (number == SIGINT || number == SIGTERM) target.request_stop();
      if (number == SIGHUP) wants_reload = true;
    }
  });
}

class ServeCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer("Serves until SIGTERM or SIGINT, and then lets the calls in progress finish.");
    settings_.Declare(app);
  }

  StatusOr<int> Run() {
    const std::stop_source stop;
    std::atomic<bool> wants_reload = false;
    const std::jthread signals = WatchSignals(stop, wants_reload);
    AB_RETURN_IF_ERROR(settings_.Complete());
    StartLogging(settings_.logs_json(), settings_.log_level());
    AB_RETURN_IF_ERROR(OpenDatabase());
    const FeedReloader reload_feeds = [&]() -> std::optional<StatusOr<FeedsByCatalog>> {
      if (!wants_reload.exchange(false) || !settings_.has_file()) return std::nullopt;
      return settings_.ReadFeedsAgain();
    };
    AB_RETURN_IF_ERROR(RunServer(settings_.options(), reload_feeds, stop.get_token()));
    settings_.database() = {};
    LogInfo("stopped");
    return 0;
  }

 private:
  // For --data-dir, this starts the private PostgreSQL and brings its schema up to date.
  Status OpenDatabase() {
    Database& database = settings_.database();
    ServerOptions& options = settings_.options();
    AB_RETURN_IF_ERROR(database.Open(PrivatePostgres::IfRunning::kRefuse));
    options.database = database.url();
    if (!database.is_private()) return OkStatus();
    if (options.snapshot_dir.empty())
      options.snapshot_dir = std::filesystem::path(database.data_dir()) / "snapshots";
    AB_ASSIGN_OR_RETURN(const DatabaseAddress address, DatabaseAddress::Parse(database.url()));
    AB_ASSIGN_OR_RETURN(const auto session, Session::Open(address));
    return session->Run(InitScript({std::string(kDefaultCatalog)})).status();
  }

  ServeSettings settings_;
};

}  // namespace

void AddServe(CLI::App& app, Action& action) {
  AddCommand<ServeCommand>(app, action, "serve", "Run the server");
}

}  // namespace artifact_bloom
