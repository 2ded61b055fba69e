#include "postgres/attach/attach.h"

#include <iostream>

#include "cli/commands/command.h"
#include "cli/commands/reconcile.h"
#include "cli/support/database.h"
#include "cli/support/options.h"

namespace artifact_bloom {
namespace {

class AttachCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer(
        "Creates the schema and the catalog if they are missing, puts triggers on the table, and "
        "fills the catalog. Run it again to change the expressions.");
    database_.Declare(app);
    AddCatalogOption(app, plan_.init.catalog);
    CLI::Option* repair = app.add_flag(
        "--repair", repairs_, "Attach again, with the table and the expressions that are stored");
    AddText(app, "--table", "TABLE", plan_.table, "The table, as in SQL: blob, or app.\"Blobs\"")
        ->excludes(repair);
    AddText(app, "--digest", "SQL", plan_.digest_sql,
            "A column or expression giving a digest's text or its bytes")
        ->excludes(repair);
    AddText(app, "--where", "SQL", plan_.where_sql, "Which rows count")->excludes(repair);
    AddSettingsOptions(app, plan_.init.settings);
    AddDuration(app, "--lock-wait", lock_wait_, "How long to keep trying for the table's lock");
    app.add_flag("--print-sql", print_sql_, "Print the script instead of running it");
  }

  StatusOr<int> Run() {
    if (!repairs_ && (plan_.table.empty() || plan_.digest_sql.empty())) {
      return InvalidArgument(plan_.table.empty() ? "--table" : "--digest",
                             " is required; see --help");
    }
    AB_ASSIGN_OR_RETURN(const auto session, database_.Connect());
    if (repairs_) {
      AB_ASSIGN_OR_RETURN(plan_, StoredPlan(*session, plan_.init.catalog));
    }
    if (print_sql_) {
      AB_ASSIGN_OR_RETURN(const std::string script, AttachScript(*session, plan_));
      std::cout
          << script
          << "-- A server then fills the catalog, as does 'artifact-bloom reconcile --catalog "
          << plan_.init.catalog << "'.\n";
      return 0;
    }
    AB_RETURN_IF_ERROR(Attach(*session, plan_, lock_wait_));
    const auto filled =
        ReconcileWithProgress(database_.url(), plan_.init.catalog, /*only_if_dirty=*/true);
    AB_RETURN_IF_ERROR(
        WithContext(filled.status(), "the table is attached, but the catalog is not filled"));
    std::cout << "catalog " << plan_.init.catalog << " follows " << Printable(plan_.table) << ": "
              << DescribeContent(*filled) << '\n';
    std::cerr << "warning: the table's triggers now need the schema artifact_bloom. Its owner may "
                 "read that schema, "
                 "so pg_dump works as before; a dump with -n needs -n artifact_bloom too, and "
                 "another role that "
                 "makes dumps needs 'init --reader ROLE'.\n";
    return 0;
  }

 private:
  Database database_;
  AttachPlan plan_{{std::string(kDefaultCatalog)}};
  Duration lock_wait_ = 1min;
  bool repairs_ = false;
  bool print_sql_ = false;
};

}  // namespace

void AddAttach(CLI::App& app, Action& action) {
  AddCommand<AttachCommand>(app, action, "attach",
                            "Make a catalog follow a table that a store already has");
}

}  // namespace artifact_bloom
