#include <csignal>
#include <iostream>
#include <regex>

#include "cli/commands/command.h"
#include "server/logging.h"
#include "server/version.h"

namespace artifact_bloom {
namespace {

// A URL may have been given to the wrong option, whose error then repeats it.
std::string WithoutPasswords(std::string_view message) {
  static const std::regex kPassword(
      R"((://[^\s:/@]*:)(?!PASSWORD@)\S+(?=@)|(password ?= ?)[^\s&]+)");
  return std::regex_replace(std::string(message), kPassword, "$1$2***");
}

// CLI11 would repeat every argument that it could not place, and one may be a mistyped option's
// secret.
std::string DescribeExtras(const CLI::App& app) {
  std::string names;
  for (const std::string& argument : app.remaining(/*recurse=*/true)) {
    if (!argument.starts_with('-')) continue;
    names +=
        " " + argument.substr(0, argument.starts_with("--") ? argument.find_first_of("= ") : 2);
  }
  if (!names.empty()) return "there is no option" + names;
  if (!app.get_subcommands().empty()) return "an argument belongs to no option";
  for (const CLI::App* command : app.get_subcommands(nullptr))
    names += Cat(names.empty() ? "" : ", ", command->get_name());
  return "there is no such command; the commands are " + names;
}

int Fail(std::string_view message) {
  constexpr size_t kLongestMessage = 4000;
  std::cerr << "artifact-bloom: " << Printable(WithoutPasswords(message.substr(0, kLongestMessage)))
            << '\n';
  return kExitError;
}

int Main(int argc, char** argv) {
  // A closed socket or a full quota is an error like any other.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  StartLogging(/*as_json=*/false, "info");

  CLI::App app(
      "Answers \"do you have this digest?\" exactly, from memory where it can and from PostgreSQL "
      "where it must.",
      "artifact-bloom");
  app.set_version_flag("--version", Cat("artifact-bloom ", kProgramVersion));
  app.footer(
      "Start with 'artifact-bloom serve --data-dir DIR'. Each command has its own --help, and "
      "exits 2 on an error.");
  app.get_formatter()->column_width(34);
  app.require_subcommand(0, 1);
  Action action;
  for (const auto add :
       {AddServe,   AddCheck,   AddWrites, AddExports,   AddChanges,  AddLog,     AddSync,
        AddUpload,  AddCollect, AddLease,  AddCatalog,   AddStatus,   AddRebuild, AddInit,
        AddMigrate, AddAttach,  AddDetach, AddReconcile, AddSnapshot, AddHealth}) {
    add(app, action);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::ExtrasError&) {
    return Fail(DescribeExtras(app) + "; see --help");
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

// NOLINTNEXTLINE(bugprone-exception-escape): the one pattern that Fail compiles is a constant.
int main(int argc, char** argv) {
  try {
    return artifact_bloom::Main(argc, argv);
  } catch (const std::exception& error) {
    return artifact_bloom::Fail(error.what());
  }
}
