#include <iostream>

#include "cli/commands/command.h"
#include "cli/support/database.h"
#include "cli/support/options.h"
#include "postgres/schema/scripts.h"
#include "src/catalog/revision.h"

namespace artifact_bloom {
namespace {

class InitCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer("Running it again changes nothing.");
    database_.Declare(app);
    AddCatalogOption(app, plan_.catalog);
    AddSettingsOptions(app, plan_.settings);
    for (const auto& [level, help] :
         {std::pair("reader", "An existing role to let read"),
          {"writer", "One to let add and remove too"},
          {"maintainer", "One to let flush journals, sync, prune and manage catalogs too"}}) {
      const auto grant = [this, level = level](const std::vector<std::string>& roles) {
        for (const std::string& role : roles) plan_.grants.emplace_back(role, level);
      };
      app.add_option_function<std::vector<std::string>>(Cat("--", level), grant, help)
          ->type_name("ROLE");
    }
    app.add_flag("--print-sql", print_sql_, "Print the script instead of running it");
  }

  StatusOr<int> Run() {
    if (print_sql_) {
      std::cout << InitScript(plan_);
      return 0;
    }
    AB_ASSIGN_OR_RETURN(const auto session, database_.Connect());
    AB_RETURN_IF_ERROR(session->Run(InitScript(plan_)).status());
    std::cout << "catalog " << plan_.catalog << " is ready, in schema version " << kSchemaVersion
              << '\n';
    return 0;
  }

 private:
  Database database_;
  InitPlan plan_{std::string(kDefaultCatalog)};
  bool print_sql_ = false;
};

}  // namespace

void AddInit(CLI::App& app, Action& action) {
  AddCommand<InitCommand>(app, action, "init",
                          "Create or upgrade the schema, and create a catalog");
}

}  // namespace artifact_bloom
