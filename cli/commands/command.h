#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <memory>
#include <string>

#include "src/util/status.h"

namespace artifact_bloom {

inline constexpr int kExitAbsent = 1;
inline constexpr int kExitDifferent = 1;
inline constexpr int kExitProblem = 1;
inline constexpr int kExitError = 2;

// The command that was chosen. It returns the exit code.
using Action = std::function<StatusOr<int>()>;

// Adds a subcommand. `Command` has Declare(CLI::App&), which adds its options, and Run().
template <typename Command, typename... Arguments>
void AddCommand(CLI::App& parent, Action& action, const std::string& name,
                const std::string& summary, Arguments... arguments) {
  const auto command = std::make_shared<Command>(arguments...);
  CLI::App& app = *parent.add_subcommand(name, summary);
  app.footer("");
  command->Declare(app);
  app.callback([&action, command] { action = [command] { return command->Run(); }; });
}

void AddAttach(CLI::App& app, Action& action);
void AddCatalog(CLI::App& app, Action& action);
void AddChanges(CLI::App& app, Action& action);
void AddCheck(CLI::App& app, Action& action);
void AddCollect(CLI::App& app, Action& action);
void AddDetach(CLI::App& app, Action& action);
void AddHealth(CLI::App& app, Action& action);
void AddInit(CLI::App& app, Action& action);
void AddLease(CLI::App& app, Action& action);
void AddLog(CLI::App& app, Action& action);
void AddMigrate(CLI::App& app, Action& action);
void AddRebuild(CLI::App& app, Action& action);
void AddReconcile(CLI::App& app, Action& action);
void AddServe(CLI::App& app, Action& action);
void AddSnapshot(CLI::App& app, Action& action);
void AddStatus(CLI::App& app, Action& action);
void AddSync(CLI::App& app, Action& action);
void AddUpload(CLI::App& app, Action& action);
// export and diff.
void AddExports(CLI::App& app, Action& action);
// add, remove and replace.
void AddWrites(CLI::App& app, Action& action);

}  // namespace artifact_bloom
