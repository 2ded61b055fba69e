#include <iostream>

#include "cli/commands/command.h"
#include "cli/support/client.h"
#include "cli/support/options.h"
#include "cli/support/progress.h"
#include "server/json_view.h"
#include "src/catalog/revision.h"

namespace artifact_bloom {
namespace {

class SyncCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer("The server lists the source that it has for the catalog. Ctrl-C stops the sync.");
    AddCatalogOption(app, catalog_);
    app.add_flag("--dry-run", dry_run_, "Count the changes, and make none");
    app.add_flag("--force", force_, "Pass the limit on removals, this once");
    app.add_flag("--json", as_json_, "Print one JSON object");
    client_.Declare(app);
  }

  StatusOr<int> Run() {
    AB_RETURN_IF_ERROR(client_.Connect());
    AB_ASSIGN_OR_RETURN(const v1::SyncResponse result, Sync());
    const std::string text =
        Cat(dry_run_ ? "dry run: " : "", "listed ", result.listed(), ", added ", result.added(),
            ", removed ", result.removed(), ", skipped ", result.skipped(), "; catalog ", catalog_,
            " is at version ", result.catalog_version());
    std::cout << (as_json_ ? ToJson(result).dump() : text) << '\n';
    if (result.unmatched() > 0) std::cerr << Printable(result.unmatched_advice()) << '\n';
    if (!result.warning().empty())
      std::cerr << "a real run would be refused: " << Printable(result.warning()) << '\n';
    return 0;
  }

 private:
  // Returns the stream's last message.
  StatusOr<v1::SyncResponse> Sync() {
    v1::SyncRequest request;
    request.set_catalog(catalog_);
    request.set_dry_run(dry_run_);
    request.set_force(force_);
    Progress progress("blobs listed");
    v1::SyncResponse last;
    const auto context = client_.NewContext();
    const auto stream = client_.catalogs().Sync(context.get(), request);
    AB_RETURN_IF_ERROR(client_.ReadStream(*context, *stream, [&](const v1::SyncResponse& message) {
      last = message;
      progress.SetCount(message.listed());
      progress.SetLabel(Cat("blobs listed (", Printable(message.phase()), ")"));
      return OkStatus();
    }));
    return last;
  }

  Client client_;
  std::string catalog_{kDefaultCatalog};
  bool dry_run_ = false;
  bool force_ = false;
  bool as_json_ = false;
};

}  // namespace

void AddSync(CLI::App& app, Action& action) {
  AddCommand<SyncCommand>(app, action, "sync", "Sync a fed catalog with its store now");
}

}  // namespace artifact_bloom
