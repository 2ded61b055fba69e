#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/commands/command.h"
#include "cli/support/client.h"
#include "cli/support/options.h"
#include "cli/support/status_view.h"
#include "server/json_view.h"

namespace artifact_bloom {
namespace {

class StatusCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer("Without --catalog, shows every catalog that you may read.");
    AddCatalogOption(app, catalog_);
    app.add_flag("--check", checks_, "Print only the problems, and exit 1 if there are any");
    app.add_flag("--json", as_json_, "Print one JSON object");
    client_.Declare(app);
  }

  StatusOr<int> Run() {
    AB_RETURN_IF_ERROR(client_.Connect());
    AB_ASSIGN_OR_RETURN(const v1::GetStatusResponse status, client_.GetStatus(catalog_));
    const std::string problems = ProblemsOf(status);
    if (as_json_) {
      std::cout << ToJson(status).dump() << '\n';
    } else if (checks_) {
      std::cout << (problems.empty() ? "ok\n" : problems);
    } else {
      PrintAll(status);
    }
    return checks_ && !problems.empty() ? kExitProblem : 0;
  }

 private:
  // One on each line.
  static std::string ProblemsOf(const v1::GetStatusResponse& status) {
    std::string lines = status.database_up() ? "" : "the server cannot read its database\n";
    for (const v1::CatalogStatus& catalog : status.catalogs()) {
      if (const std::string problem = ProblemText(catalog); !problem.empty())
        lines += Cat("catalog ", catalog.name(), ": ", problem, "\n");
    }
    return lines;
  }

  static void PrintAll(const v1::GetStatusResponse& status) {
    std::cout << "artifact-bloom " << status.server_version() << ", database "
              << (status.database_up() ? "up" : "DOWN") << '\n';
    for (const v1::CatalogStatus& catalog : status.catalogs()) std::cout << StatusText(catalog);
    if (status.database_size_bytes() > 0)
      std::cout << "database size     " << HumanBytes(status.database_size_bytes()) << '\n';
  }

  bool checks_ = false;
  Client client_;
  std::string catalog_;
  bool as_json_ = false;
};

}  // namespace

void AddStatus(CLI::App& app, Action& action) {
  AddCommand<StatusCommand>(app, action, "status", "Show a server's catalogs, filters and rates");
}

}  // namespace artifact_bloom
