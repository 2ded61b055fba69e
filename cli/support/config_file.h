#pragma once

#include <CLI/CLI.hpp>
#include <set>
#include <string>
#include <vector>

#include "src/util/status.h"

namespace artifact_bloom {

// The content of `serve --config`: TOML whose keys are the names of options, and a table
// [feeds.NAME] for each feed. Errors give the line, and leave the file's name to the caller.
struct ConfigFile {
  struct Setting {
    // Gives the values to the option of this name, as if they stood on the command line.
    Status ApplyTo(CLI::App& app) const;
    Status Unknown() const;

    // With dashes, even if the file has underscores.
    std::string key;
    // As text. There is one, unless the file has an array.
    std::vector<std::string> values;
    size_t line = 0;
  };
  struct Feed {
    std::string catalog;
    size_t line = 0;
    std::vector<Setting> settings;
  };

  static StatusOr<ConfigFile> Read(const std::string& path);

  // Of `settings`.
  std::set<std::string> KeysThatDifferFrom(const ConfigFile& other) const;

  std::vector<Setting> settings;
  std::vector<Feed> feeds;
};

}  // namespace artifact_bloom
