#include <iostream>

#include "cli/commands/command.h"
#include "cli/support/database.h"
#include "postgres/schema/scripts.h"

namespace artifact_bloom {
namespace {

class MigrateCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer(
        "It creates no catalog. Servers of the release before go on working, during it and after.");
    database_.Declare(app);
    app.add_flag("--print-sql", print_sql_, "Print the script instead of running it");
  }

  StatusOr<int> Run() {
    const std::string script = InTransaction(MigrationScript());
    if (print_sql_) {
      std::cout << script;
      return 0;
    }
    AB_ASSIGN_OR_RETURN(const auto session, database_.Connect());
    AB_RETURN_IF_ERROR(session->Run(script).status());
    AB_ASSIGN_OR_RETURN(const std::string version,
                        session->Run("SELECT version FROM artifact_bloom.schema_version"));
    std::cout << "the schema is at version " << version << '\n';
    return 0;
  }

 private:
  Database database_;
  bool print_sql_ = false;
};

}  // namespace

void AddMigrate(CLI::App& app, Action& action) {
  AddCommand<MigrateCommand>(app, action, "migrate", "Create or upgrade the schema");
}

}  // namespace artifact_bloom
