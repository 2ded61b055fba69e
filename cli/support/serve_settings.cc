#include "cli/support/serve_settings.h"

#include "absl/strings/str_split.h"
#include "cli/support/options.h"
#include "platform/limits.h"
#include "server/server.h"
#include "src/util/log.h"

namespace artifact_bloom {
namespace {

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

Status CheckInterval(Duration interval) {
  return interval >= 1ms ? OkStatus() : InvalidArgument("--sync-interval must be at least 1ms");
}

}  // namespace

void ServeSettings::Declare(CLI::App& app) {
  app_ = &app;
  AddText(app, "--config", "FILE", config_path_,
          "These options and the feeds, in TOML. SIGHUP reads the feeds again");
  for (const auto& [group, declare] : {std::pair("Database", &ServeSettings::DeclareDatabase),
                                       {"Listening", &ServeSettings::DeclareListening},
                                       {"Access", &ServeSettings::DeclareAccess},
                                       {"Feeds", &ServeSettings::DeclareFeeds},
                                       {"Filters", &ServeSettings::DeclareFilters},
                                       {"Lookups", &ServeSettings::DeclareLookups}}) {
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

Status ServeSettings::Complete() {
  for (const CLI::Option* option : app_->get_options()) {
    if (option->count() > 0) given_[option->get_lnames().front()] = option->results();
  }
  if (has_file()) AB_RETURN_IF_ERROR(WithContext(ApplyFile(), config_path_));
  AB_RETURN_IF_ERROR(CheckInterval(feed_defaults_.options.sync_interval));
  AB_RETURN_IF_ERROR(AddFeedsOfFlags());
  AB_RETURN_IF_ERROR(database_.Validate());
  return CheckServerOptions(options_);
}

Status ServeSettings::ApplyFile() {
  AB_ASSIGN_OR_RETURN(file_, ConfigFile::Read(config_path_));
  const bool is_database_given = given_.contains("database") || given_.contains("data-dir");
  for (const ConfigFile::Setting& setting : file_.settings) {
    const bool is_database = setting.key == "database" || setting.key == "data-dir";
    if (setting.key == "config" || setting.key == "help") return setting.Unknown();
    if (given_.contains(setting.key) || (is_database && is_database_given)) continue;
    AB_RETURN_IF_ERROR(setting.ApplyTo(*app_));
  }
  for (const ConfigFile::Feed& table : file_.feeds) {
    AB_ASSIGN_OR_RETURN(options_.feeds[table.catalog], FeedFrom(table));
  }
  return OkStatus();
}

// A feed's keys are declared as options too, so that their values are read in the same way.
StatusOr<FeedSettings> ServeSettings::FeedFrom(const ConfigFile::Feed& table) const {
  FeedSettings feed = feed_defaults_;
  CLI::App keys;
  keys.set_help_flag();
  AddText(keys, "--source", "", feed.store.address, "");
  AddRepeated(keys, "--layouts", "", "", [&](const std::string& text) {
    feed.store.layouts.push_back(text);
    return Layouts().Add(text);
  });
  AddParsed(keys, "--interval", "", "", [&](const std::string& text) -> Status {
    AB_ASSIGN_OR_RETURN(feed.options.sync_interval, ParseDuration(text));
    return CheckInterval(feed.options.sync_interval);
  });
  AddCount(keys, "--max-removal", feed.options.most_removed_percent, "", 0, 100);
  AddCount(keys, "--connections", feed.store.connections, "", 1, 256);
  AddText(keys, "--endpoint", "", feed.store.s3.endpoint, "");
  AddText(keys, "--region", "", feed.store.s3.region, "");
  AddText(keys, "--profile", "", feed.store.s3.profile, "");
  for (const ConfigFile::Setting& setting : table.settings)
    AB_RETURN_IF_ERROR(setting.ApplyTo(keys));
  const Status opened = feed.store.address.empty() ? InvalidArgument("it needs a source")
                                                   : OpenFeedSource(feed.store).status();
  AB_RETURN_IF_ERROR(WithContext(opened, "line ", table.line, ": feed ", table.catalog));
  return feed;
}

Status ServeSettings::AddFeedsOfFlags() {
  FeedsByCatalog feeds;
  for (std::string address : syncs_) {
    const auto named = TakeCatalogName(address);
    AB_RETURN_IF_ERROR(WithContext(named.status(), "--sync"));
    const auto [feed, is_new] =
        feeds.emplace(CatalogOrDefault(named->value_or("")), feed_defaults_);
    if (!is_new) return InvalidArgument("--sync: catalog ", feed->first, " has two");
    feed->second.store.address = address;
  }
  for (const auto& [catalog, layout] : layouts_) {
    if (catalog.empty() ? feeds.empty() : !feeds.contains(catalog))
      return InvalidArgument("--layout needs a --sync", catalog.empty() ? "" : " for ", catalog);
    for (auto& [name, feed] : feeds) {
      if (catalog.empty() || catalog == name) feed.store.layouts.push_back(layout);
    }
  }
  feeds.merge(options_.feeds);
  options_.feeds = std::move(feeds);
  return OkStatus();
}

StatusOr<FeedsByCatalog> ServeSettings::ReadFeedsAgain() const {
  CLI::App app;
  ServeSettings fresh;
  fresh.Declare(app);
  for (const auto& [key, values] : given_)
    AB_RETURN_IF_ERROR(ConfigFile::Setting{key, values}.ApplyTo(app));
  AB_RETURN_IF_ERROR(fresh.Complete());
  if (options_.core.service.read_only && !fresh.options_.feeds.empty())
    return InvalidArgument("a feed writes, and this server was started with --read-only");
  for (const std::string& key : file_.KeysThatDifferFrom(fresh.file_)) {
    if (!key.starts_with("sync") && key != "layout" && !given_.contains(key))
      LogWarning(config_path_, ": the change of ", key, " takes effect at the next start");
  }
  return fresh.options_.feeds;
}

void ServeSettings::DeclareDatabase(CLI::App& app) {
  database_.Declare(app);
  AddUrls(app, "--replica", "URL", options_.replicas,
          "A streaming replica for lookups and scans; repeatable");
  app.add_flag("--read-only", options_.core.service.read_only,
               "Never write: no updates, flushes or pruning");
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
  AddParsed(app, "--retention", "DURATION",
            "How long a superseded version can be read; the database keeps it for all servers, and "
            "starts with 24h",
            [this](const std::string& text) -> Status {
              AB_ASSIGN_OR_RETURN(options_.core.service.retention, ParseDuration(text));
              return OkStatus();
            });
  AddDuration(app, "--write-timeout", options_.core.service.write_timeout,
              "How long a write waits for its catalog's lock");
  AddDuration(app, "--max-lease-life", options_.core.service.max_lease_life,
              "How long a lease can last, however often it is renewed");
  AddDuration(app, "--audit-interval", options_.core.audit_interval,
              "How often a sample of each attached table is checked; 0 is never");
}

void ServeSettings::DeclareListening(CLI::App& app) {
  AddText(app, "--listen", "ADDRESS", options_.listen, "For gRPC: HOST:PORT or unix:PATH");
  AddText(app, "--http-listen", "ADDRESS|off", options_.http_listen,
          "For HTTP and JSON: HOST:PORT or unix:PATH");
  AddText(app, "--redis-listen", "ADDRESS|off", options_.redis_listen,
          "For Redis clients: HOST:PORT or unix:PATH");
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
  AddCount(app, "--metrics-max-catalogs", options_.metrics_max_catalogs,
           "How many catalogs get series of their own, about 100 each");
  AddCount(app, "--threads", options_.threads,
           "Threads that answer reads. Default: half the cores, at most 8", 1, 256);
  AddDuration(app, "--drain-timeout", options_.drain_timeout,
              "How long calls may go on after SIGTERM");
  AddDuration(app, "--client-timeout", options_.client_timeout,
              "How long an HTTP or Redis client may take to send a request, or to read a reply");
  AddDuration(app, "--import-idle-timeout", options_.import_idle_timeout,
              "How long an import's client may send nothing");
  AddSize(app, "--max-request-bytes", options_.core.service.max_request_bytes,
          "Memory for all requests in progress", 1 << 20);
}

void ServeSettings::DeclareAccess(CLI::App& app) {
  AddText(app, "--tls-cert", "FILE", options_.tls.certificate, "The server's certificate chain");
  AddText(app, "--tls-key", "FILE", options_.tls.key, "Its key");
  AddText(app, "--tls-client-ca", "FILE", options_.tls.authority,
          "Require client certificates from this authority");
  AddText(app, "--tokens-file", "FILE", options_.tokens_file,
          "Lines of TOKEN read|write|admin CATALOG[,CATALOG...] [name=NAME]");
  AddCount(app, "--rate-limit", options_.rate_limit,
           "Digests a second for each token. Default: no limit");
  app.add_flag("--insecure", options_.insecure,
               "Let other machines in without TLS and authentication");
}

void ServeSettings::DeclareFeeds(CLI::App& app) {
  app.add_option("--sync", syncs_,
                 "Keep a catalog equal to a folder or s3://BUCKET/PREFIX; repeatable")
      ->type_name("CATALOG=SOURCE")
      ->delimiter('\n')
      ->allow_extra_args(false);
  AddRepeated(app, "--layout", "[CATALOG=]TEMPLATE",
              "Where a source keeps its blobs, such as data/{hex:0:2}/{hex}; repeatable",
              [this](std::string text) -> Status {
                AB_ASSIGN_OR_RETURN(const auto catalog, TakeCatalogName(text));
                layouts_.emplace(catalog.value_or(""), text);
                return Layouts().Add(text);
              })
      ->delimiter('\n');
  AddDuration(app, "--sync-interval", feed_defaults_.options.sync_interval,
              "How often each source is listed in full");
  AddCount(app, "--sync-max-removal", feed_defaults_.options.most_removed_percent,
           "A sync that would remove more of a catalog changes nothing", 0, 100)
      ->type_name("PERCENT");
  AddCount(app, "--sync-connections", feed_defaults_.store.connections,
           "To each bucket, for listing it and again for events", 1, 256);
}

void ServeSettings::DeclareFilters(CLI::App& app) {
  AddFilterOptions(app, options_.core.serving.filter, options_.core.serving.max_filter_bytes,
                   "The least capacity of each catalog's filter");
  uint64_t& cache_bytes = options_.core.serving.max_cache_bytes;
  cache_bytes = std::min(cache_bytes, MemoryLimitBytes() / 4);
  AddSize(app, "--max-cache-bytes", cache_bytes,
          "Memory for the digests of all catalogs, at 40 bytes each; 0 is off", 0);
  AddText(app, "--snapshot-dir", "DIR", options_.snapshot_dir,
          "For each catalog's filter and digests. Default: in --data-dir, or else none");
  AddDuration(app, "--max-staleness", options_.core.serving.max_staleness,
              "How long an unconfirmed filter is used");
  AddCount(app, "--scan-connections", options_.scan_connections,
           "For one scan. Default: the cores, at most 4", 1, 64);
}

void ServeSettings::DeclareLookups(CLI::App& app) {
  AddCount(app, "--lookup-workers", options_.core.service.lookup_workers,
           "Lookups that run at once", 1, 256);
  AddCount(app, "--max-queued-digests", options_.core.service.max_queued_digests,
           "Beyond this, RESOURCE_EXHAUSTED", 1);
  AddUrls(app, "--confirm-url", "[CATALOG=]TEMPLATE", options_.confirm_urls,
          "Confirm in the store, such as s3://BUCKET/cas/{hex:0:2}/{hex} or file:///srv/{hex}; "
          "repeatable");
  AddCount(app, "--confirm-concurrency", options_.confirm_concurrency, "HEAD requests at once", 1,
           1024);
}

}  // namespace artifact_bloom
