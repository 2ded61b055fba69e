#include <csignal>
#include <iostream>

#include "cli/commands/command.h"
#include "server/logging.h"
#include "server/version.h"

namespace artifact_bloom {
namespace {

int Fail(std::string_view message) {
  std::cerr << "artifact-bloom: " << message << '\n';
  return kExitError;
}

int Main(int argc, char** argv) {
  // A closed socket or a full quota is an error like any other.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  StartLogging(/*as_json=*/false, "info");

  CLI::App app(
      "Answers \"do you have this SHA-256?\" exactly: from memory when the answer is no, "
      "and from PostgreSQL when it may be yes.",
      "artifact-bloom");
  app.set_version_flag("--version", Cat("artifact-bloom ", kProgramVersion));
  app.footer(
      "Start with 'artifact-bloom serve --data-dir DIR'. Each command has its own --help, and "
      "exits 2 on an error.");
  app.get_formatter()->column_width(34);
  app.require_subcommand(0, 1);
  Action action;
  for (const auto add : {AddServe, AddCheck, AddWrites, AddStatus, AddRebuild, AddInit, AddMigrate,
                         AddAttach, AddDetach, AddReconcile, AddSnapshot, AddHealth}) {
    add(app, action);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return error.get_exit_code() == 0 ? app.exit(error) : Fail(Cat(error.what(), "; see --help"));
  }
  if (!action) {
    std::cerr << app.help();
    return kExitError;
  }
  const StatusOr<int> exit_code = action();
  if (!exit_code.ok()) return Fail(Cat(exit_code.status()));
  return std::cout.flush() ? *exit_code : Fail("cannot write to standard output");
}

}  // namespace
}  // namespace artifact_bloom

int main(int argc, char** argv) {
  try {
    return artifact_bloom::Main(argc, argv);
  } catch (const std::exception& error) {
    return artifact_bloom::Fail(error.what());
  }
}
