#pragma once

#include <CLI/CLI.hpp>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "src/catalog/admin.h"
#include "src/filter/spec.h"
#include "src/util/time.h"

// Kinds of option that several commands share. They check in their callbacks, since some versions
// of CLI11 silently drop an environment variable that a validator refuses.
namespace artifact_bloom {

CLI::Option* AddParsed(CLI::App& app, const std::string& name, const std::string& type,
                       const std::string& help,
                       const std::function<Status(const std::string&)>& parse);
// The same for an option that may be given several times, with one value each time.
CLI::Option* AddRepeated(CLI::App& app, const std::string& name, const std::string& type,
                         const std::string& help,
                         const std::function<Status(const std::string&)>& parse);
StatusOr<uint64_t> ParseCount(const std::string& text, uint64_t least = 0,
                              uint64_t most = std::numeric_limits<uint64_t>::max());

// Each shows the target's present value as its default.
CLI::Option* AddText(CLI::App& app, const std::string& name, const std::string& type,
                     std::string& target, const std::string& help);
CLI::Option* AddCount(CLI::App& app, const std::string& name, uint64_t& target,
                      const std::string& help, uint64_t least = 0,
                      uint64_t most = std::numeric_limits<int64_t>::max());
CLI::Option* AddSize(CLI::App& app, const std::string& name, uint64_t& target,
                     const std::string& help, uint64_t least);
CLI::Option* AddDuration(CLI::App& app, const std::string& name, Duration& target,
                         const std::string& help);
CLI::Option* AddChoice(CLI::App& app, const std::string& name, std::string& target,
                       const std::vector<std::string>& choices, const std::string& help);

void AddCatalogOption(CLI::App& app, std::string& catalog);
CLI::Option* AddVersionOption(CLI::App& app, const std::string& name, const std::string& help,
                              const std::function<void(uint64_t)>& take);
// --commit-id. `take` gets its bytes.
CLI::Option* AddCommitIdOption(CLI::App& app, const std::string& help,
                               const std::function<void(const std::string&)>& take);
// --algorithm and --key-normalization.
void AddSettingsOptions(CLI::App& app, CatalogSettings& settings);
void AddFilterOptions(CLI::App& app, FilterSpec& spec, uint64_t& max_bytes,
                      const std::string& expected_help);

// Lets --some-name come from ARTIFACT_BLOOM_SOME_NAME too.
CLI::Option* FromEnvironment(CLI::Option* option);

}  // namespace artifact_bloom
