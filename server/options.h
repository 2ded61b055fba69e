#pragma once

#include <optional>
#include <string>
#include <vector>

#include "postgres/client/pool.h"
#include "server/tls.h"
#include "sources/feeds/store_feed.h"
#include "src/service/services.h"

namespace artifact_bloom {

// One feed, from --sync or from the configuration file.
struct FeedSettings {
  StoreSettings store;
  FeedOptions options;
};
using FeedsByCatalog = std::map<std::string, FeedSettings>;

// Takes "CATALOG=" off the start of an option's value, and gives the name. Unset if it has none.
StatusOr<std::optional<std::string>> TakeCatalogName(std::string& text);

// The options of `serve`; its --help says what each means.
struct ServerOptions {
  bool knows_clients() const { return !tokens_file.empty() || !tls.authority.empty(); }
  // For each front end.
  size_t ThreadCount() const {
    constexpr size_t kMostByDefault = 8;
    return threads != 0 ? threads : std::clamp<size_t>(AvailableCores() / 2, 1, kMostByDefault);
  }

  std::string database;
  std::vector<std::string> replicas;
  PoolOptions pool;
  size_t scan_connections = 0;
  bool poll_only = false;
  bool wait_for_database = false;

  std::string listen = "127.0.0.1:50051";
  std::string http_listen = "off";
  std::vector<std::string> http_hosts;
  std::string redis_listen = "off";
  std::string metrics_listen = "127.0.0.1:9464";
  size_t metrics_max_catalogs = 250;
  std::optional<unsigned> socket_mode;
  size_t threads = 0;
  Duration drain_timeout = 10s;
  Duration client_timeout = 1min;
  Duration import_idle_timeout = 10min;

  TlsFiles tls;
  std::string tokens_file;
  uint64_t rate_limit = 0;
  bool insecure = false;

  CoreOptions core;
  std::string snapshot_dir;
  std::vector<std::string> confirm_urls;
  size_t confirm_concurrency = 16;
  FeedsByCatalog feeds;
};

}  // namespace artifact_bloom
