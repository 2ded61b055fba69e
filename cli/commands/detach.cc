#include <iostream>

#include "cli/commands/command.h"
#include "cli/support/database.h"
#include "cli/support/options.h"
#include "postgres/attach/attach.h"
#include "src/catalog/revision.h"

namespace artifact_bloom {
namespace {

class DetachCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer("The catalog stays, as an ordinary one. If it was filling or dirty, it is emptied.");
    database_.Declare(app);
    AddCatalogOption(app, catalog_);
    AddDuration(app, "--lock-wait", lock_wait_, "How long to keep trying for the table's lock");
    app.add_flag("--print-sql", print_sql_, "Print the script instead of running it");
  }

  StatusOr<int> Run() {
    AB_ASSIGN_OR_RETURN(const auto session, database_.Connect());
    if (print_sql_) {
      AB_ASSIGN_OR_RETURN(const std::string script, DetachScript(*session, catalog_));
      std::cout << script;
      return 0;
    }
    AB_RETURN_IF_ERROR(Detach(*session, catalog_, lock_wait_));
    std::cout << "catalog " << catalog_ << " is detached, and no longer follows the table\n";
    return 0;
  }

 private:
  Database database_;
  std::string catalog_{kDefaultCatalog};
  Duration lock_wait_ = 1min;
  bool print_sql_ = false;
};

}  // namespace

void AddDetach(CLI::App& app, Action& action) {
  AddCommand<DetachCommand>(app, action, "detach", "Remove all that attach put on a table");
}

}  // namespace artifact_bloom
