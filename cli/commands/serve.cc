#include <csignal>
#include <thread>

#include "absl/strings/str_split.h"
#include "cli/commands/command.h"
#include "cli/support/database.h"
#include "cli/support/options.h"
#include "platform/limits.h"
#include "postgres/schema/scripts.h"
#include "server/logging.h"
#include "server/server.h"
#include "src/util/log.h"

namespace artifact_bloom {
namespace {

// Call it before any other thread starts, so that all of them leave the signals to this one.
std::jthread StopOnSignal(const std::stop_source& target) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return std::jthread([signals, target](const std::stop_token& stop) {
    const timespec slice{0, 50'000'000};
    while (!stop.stop_requested()) {
      const int number = sigtimedwait(&signals, nullptr, &slice);
      if (number == SIGINT || number == SIGTERM) target.request_stop();
    }
  });
}

// A variable can hold several URLs, with white space between them.
CLI::Option* AddUrls(CLI::App& app, const std::string& name, const std::string& type,
                     std::vector<std::string>& target, const std::string& help) {
  const auto take = [&target](const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      if (!value.contains("://")) {
        target.push_back(value);
        continue;
      }
      for (const auto url : absl::StrSplit(value, absl::ByAnyChar(" \n"), absl::SkipEmpty()))
        target.emplace_back(url);
    }
  };
  return app.add_option_function<std::vector<std::string>>(name, take, help)
      ->type_name(type)
      ->allow_extra_args(false);
}

class ServeCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer("Serves until SIGTERM or SIGINT, and then lets the calls in progress finish.");
    for (const auto& [group, declare] : {std::pair("Database", &ServeCommand::DeclareDatabase),
                                         {"Listening", &ServeCommand::DeclareListening},
                                         {"Access", &ServeCommand::DeclareAccess},
                                         {"Feeds", &ServeCommand::DeclareFeeds},
                                         {"Filters", &ServeCommand::DeclareFilters},
                                         {"Lookups", &ServeCommand::DeclareLookups}}) {
      app.option_defaults()->group(group);
      (this->*declare)(app);
    }
    app.option_defaults()->group("Logs");
    AddChoice(app, "--log-format", log_format_, {"text", "json"},
              "One line for each entry, on standard error");
    AddChoice(app, "--log-level", log_level_, {"debug", "info", "warning", "error"},
              "The least to log");
    for (CLI::Option* option : app.get_options()) {
      if (option != app.get_help_ptr()) FromEnvironment(option);
    }
  }

  StatusOr<int> Run() {
    const std::stop_source stop;
    const std::jthread signals = StopOnSignal(stop);
    StartLogging(log_format_ == "json", log_level_);
    AB_RETURN_IF_ERROR(database_.Validate());
    AB_RETURN_IF_ERROR(CheckServerOptions(options_));
    AB_RETURN_IF_ERROR(database_.Open(PrivatePostgres::IfRunning::kRefuse));
    options_.database = database_.url();
    if (database_.is_private()) {
      AB_ASSIGN_OR_RETURN(const DatabaseAddress address, DatabaseAddress::Parse(database_.url()));
      AB_ASSIGN_OR_RETURN(const auto session, Session::Open(address));
      AB_RETURN_IF_ERROR(session->Run(InitScript({std::string(kDefaultCatalog)})).status());
    }
    AB_RETURN_IF_ERROR(RunServer(options_, stop.get_token()));
    database_ = {};
    LogInfo("stopped");
    return 0;
  }

 private:
  void DeclareDatabase(CLI::App& app) {
    database_.Declare(app);
    AddUrls(app, "--replica", "URL", options_.replicas,
            "A streaming replica for lookups and scans; repeatable");
    app.add_flag("--read-only", options_.core.service.read_only,
                 "Never write: no updates, seals or pruning");
    app.add_flag("--wait-for-database", options_.wait_for_database,
                 "Start even if the database cannot be used yet");
    AddCount(app, "--max-connections", options_.pool.max_connections,
             "To each database server, for all catalogs together", Pool::kLeastConnections, 1000);
    AddDuration(app, "--database-timeout", options_.pool.timeout,
                "When a silent database counts as hung");
    AddDuration(app, "--poll-interval", options_.core.serving.poll_interval,
                "How often the heads are read");
    app.add_flag("--poll-only", options_.poll_only,
                 "Do not LISTEN, which a transaction pooler cannot carry");
    AddDuration(app, "--retention", options_.core.service.retention,
                "How long a superseded version can be read");
    AddDuration(app, "--write-timeout", options_.core.service.write_timeout,
                "How long a write waits for its catalog's lock");
    AddDuration(app, "--audit-interval", options_.core.audit_interval,
                "How often a sample of each attached table is checked; 0 is never");
  }

  void DeclareListening(CLI::App& app) {
    AddText(app, "--listen", "ADDRESS", options_.listen, "For gRPC: HOST:PORT or unix:PATH");
    AddText(app, "--http-listen", "ADDRESS|off", options_.http_listen,
            "For HTTP and JSON: HOST:PORT or unix:PATH");
    app.add_option("--http-host", options_.http_hosts,
                   "A name that HTTP clients may call this server by")
        ->type_name("NAME")
        ->delimiter(',')
        ->allow_extra_args(false);
    AddParsed(app, "--socket-mode", "OCTAL", "The permissions of Unix sockets, such as 660",
              [this](const std::string& text) {
                if (text.empty() || text.size() > 4 ||
                    text.find_first_not_of("01234567") != std::string::npos) {
                  return InvalidArgument("it must be an octal mode");
                }
                options_.socket_mode = std::stoul(text, nullptr, 8);
                return OkStatus();
              });
    AddText(app, "--metrics-listen", "HOST:PORT|off", options_.metrics_listen,
            "For /metrics, /healthz and /readyz");
    AddCount(app, "--threads", options_.threads,
             "Threads that answer reads. Default: half the cores, at most 8", 1, 256);
    AddDuration(app, "--drain-timeout", options_.drain_timeout,
                "How long calls may go on after SIGTERM");
    AddDuration(app, "--import-idle-timeout", options_.import_idle_timeout,
                "How long an import's client may send nothing");
    AddSize(app, "--max-request-bytes", options_.core.service.max_request_bytes,
            "Memory for all requests in progress", 1 << 20);
  }

  void DeclareAccess(CLI::App& app) {
    AddText(app, "--tls-cert", "FILE", options_.tls.certificate, "The server's certificate chain");
    AddText(app, "--tls-key", "FILE", options_.tls.key, "Its key");
    AddText(app, "--tls-client-ca", "FILE", options_.tls.authority,
            "Require client certificates from this authority");
    AddText(app, "--tokens-file", "FILE", options_.tokens_file,
            "Lines of TOKEN read|write|admin CATALOG[,CATALOG...]");
    AddCount(app, "--rate-limit", options_.rate_limit,
             "Digests a second for each token. Default: no limit");
    app.add_flag("--insecure", options_.insecure,
                 "Let other machines in without TLS and authentication");
  }

  void DeclareFeeds(CLI::App& app) {
    app.add_option("--sync", options_.syncs,
                   "Keep a catalog equal to a folder or s3://BUCKET/PREFIX; repeatable")
        ->type_name("CATALOG=SOURCE")
        ->delimiter('\n')
        ->allow_extra_args(false);
    AddDuration(app, "--sync-interval", options_.core.feeds.sync_interval,
                "How often each source is listed in full");
    AddCount(app, "--sync-max-removal", options_.core.feeds.most_removed_percent,
             "A sync that would remove more of a catalog changes nothing", 0, 100)
        ->type_name("PERCENT");
    AddCount(app, "--sync-connections", options_.sync_connections,
             "To each bucket, for listing it and again for events", 1, 256);
  }

  void DeclareFilters(CLI::App& app) {
    AddFilterOptions(app, options_.core.serving.filter, options_.core.serving.max_filter_bytes,
                     "The least capacity of each catalog's filter");
    uint64_t& cache_bytes = options_.core.serving.max_cache_bytes;
    cache_bytes = std::min(cache_bytes, MemoryLimitBytes() / 4);
    AddSize(app, "--max-cache-bytes", cache_bytes,
            "Memory for digests that are known to be present; 0 is off", 0);
    AddText(app, "--snapshot-dir", "DIR", options_.snapshot_dir,
            "Save each scan here, for a warm start");
    AddDuration(app, "--max-staleness", options_.core.serving.max_staleness,
                "How long an unconfirmed filter is used");
    AddCount(app, "--scan-connections", options_.scan_connections,
             "For one scan. Default: the cores, at most 4", 1, 64);
  }

  void DeclareLookups(CLI::App& app) {
    AddCount(app, "--lookup-workers", options_.core.service.lookup_workers,
             "Lookups that run at once", 1, 256);
    AddCount(app, "--max-queued-digests", options_.core.service.max_queued_digests,
             "Beyond this, RESOURCE_EXHAUSTED", 1);
    AddUrls(app, "--confirm-url", "[CATALOG=]TEMPLATE", options_.confirm_urls,
            "Confirm with a HEAD request, such as s3://BUCKET/cas/{hex:0:2}/{hex}; repeatable");
    AddCount(app, "--confirm-concurrency", options_.confirm_concurrency, "HEAD requests at once", 1,
             1024);
  }

  Database database_;
  ServerOptions options_;
  std::string log_format_ = "text";
  std::string log_level_ = "info";
};

}  // namespace

void AddServe(CLI::App& app, Action& action) {
  AddCommand<ServeCommand>(app, action, "serve", "Run the server");
}

}  // namespace artifact_bloom
