#pragma once

#include <CLI/CLI.hpp>
#include <map>

#include "cli/support/config_file.h"
#include "cli/support/database.h"
#include "server/options.h"

namespace artifact_bloom {

// The options of `serve`. A flag wins over its variable, and that over the configuration file.
class ServeSettings {
 public:
  // `app` must outlive this object's other calls.
  void Declare(CLI::App& app);

  // Call it once the command line is parsed. It reads the file, and checks all options together.
  Status Complete();
  // Reads the file again, under the same flags and variables, and gives its feeds. It logs the
  // other settings that have changed, since those need a restart.
  StatusOr<FeedsByCatalog> ReadFeedsAgain() const;

  bool has_file() const { return !config_path_.empty(); }
  Database& database() { return database_; }
  ServerOptions& options() { return options_; }
  bool logs_json() const { return log_format_ == "json"; }
  const std::string& log_level() const { return log_level_; }

 private:
  void DeclareDatabase(CLI::App& app);
  void DeclareListening(CLI::App& app);
  void DeclareAccess(CLI::App& app);
  void DeclareFeeds(CLI::App& app);
  void DeclareFilters(CLI::App& app);
  void DeclareLookups(CLI::App& app);

  Status ApplyFile();
  StatusOr<FeedSettings> FeedFrom(const ConfigFile::Feed& table) const;
  Status AddFeedsOfFlags();

  CLI::App* app_ = nullptr;
  // The values of the flags and variables, by the option's name.
  std::map<std::string, std::vector<std::string>> given_;
  std::string config_path_;
  ConfigFile file_;

  Database database_;
  ServerOptions options_;
  std::vector<std::string> syncs_;
  // By catalog. Those under the empty name are for every --sync.
  std::multimap<std::string, std::string> layouts_;
  FeedSettings feed_defaults_;
  std::string log_format_ = "text";
  std::string log_level_ = "info";
};

}  // namespace artifact_bloom
