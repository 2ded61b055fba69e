#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/commands/command.h"
#include "cli/support/client.h"
#include "cli/support/options.h"
#include "cli/support/status_view.h"
#include "server/json_view.h"
#include "src/catalog/revision.h"

namespace artifact_bloom {
namespace {

class RebuildCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer("Reads go on meanwhile. Returns when the new filter is in use.");
    AddCatalogOption(app, catalog_);
    app.add_flag("--json", as_json_, "Print one JSON object");
    client_.Declare(app);
  }

  StatusOr<int> Run() {
    AB_RETURN_IF_ERROR(client_.Connect());
    v1::RebuildRequest request;
    request.set_catalog(catalog_);
    v1::RebuildResponse response;
    AB_RETURN_IF_ERROR(client_.Explain(
        client_.catalogs().Rebuild(client_.NewContext().get(), request, &response)));
    std::cout << (as_json_ ? ToJson(response.status()).dump() + "\n"
                           : StatusText(response.status()));
    return 0;
  }

 private:
  Client client_;
  std::string catalog_{kDefaultCatalog};
  bool as_json_ = false;
};

}  // namespace

void AddRebuild(CLI::App& app, Action& action) {
  AddCommand<RebuildCommand>(app, action, "rebuild",
                             "Make a server scan a catalog into a new filter");
}

}  // namespace artifact_bloom
