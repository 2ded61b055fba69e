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
    app.add_flag("--json", as_json_, "Print one JSON object");
    client_.Declare(app);
  }

  StatusOr<int> Run() {
    AB_RETURN_IF_ERROR(client_.Connect());
    AB_ASSIGN_OR_RETURN(const v1::GetStatusResponse status, client_.GetStatus(catalog_));
    if (as_json_) {
      std::cout << ToJson(status).dump() << '\n';
      return 0;
    }
    std::cout << "artifact-bloom " << status.server_version() << ", database "
              << (status.database_up() ? "up" : "DOWN") << '\n';
    for (const v1::CatalogStatus& catalog : status.catalogs()) std::cout << StatusText(catalog);
    return 0;
  }

 private:
  Client client_;
  std::string catalog_;
  bool as_json_ = false;
};

}  // namespace

void AddStatus(CLI::App& app, Action& action) {
  AddCommand<StatusCommand>(app, action, "status", "Show a server's catalogs, filters and rates");
}

}  // namespace artifact_bloom
