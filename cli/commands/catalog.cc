#include <absl/strings/str_format.h>

#include <iostream>

#include "cli/commands/command.h"
#include "cli/support/client.h"
#include "cli/support/options.h"
#include "cli/support/status_view.h"
#include "server/json_view.h"
#include "src/catalog/revision.h"

namespace artifact_bloom {
namespace {

// What these commands have in common.
class CatalogCommand {
 protected:
  void DeclareCommon(CLI::App& app, bool needs_name) {
    AddParsed(app, "name", "NAME", "The catalog", [this](const std::string& name) {
      name_ = name;
      return CheckCatalogName(name);
    })->required(needs_name);
    app.add_flag("--json", as_json_, "Print one JSON object");
    client_.Declare(app);
  }

  int Print(const google::protobuf::Message& response, const std::string& text) const {
    std::cout << (as_json_ ? ToJson(response).dump() + "\n" : text);
    return 0;
  }

  Client& client() { return client_; }
  const std::string& name() const { return name_; }

 private:
  Client client_;
  std::string name_;
  bool as_json_ = false;
};

class CreateCatalogCommand : CatalogCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer("Running it again changes nothing.");
    AddSettingsOptions(app, settings_);
    DeclareCommon(app, /*needs_name=*/true);
  }

  StatusOr<int> Run() {
    AB_RETURN_IF_ERROR(client().Connect());
    v1::CreateCatalogRequest request;
    request.set_catalog(name());
    if (settings_.normalization)
      request.set_key_normalization(std::string(NameOf(*settings_.normalization)));
    if (settings_.algorithm) request.set_algorithm(std::string(settings_.algorithm->name()));
    v1::CreateCatalogResponse response;
    AB_RETURN_IF_ERROR(client().Explain(
        client().catalogs().CreateCatalog(client().NewContext().get(), request, &response)));
    return Print(response, response.created() ? Cat("created catalog ", name(), "\n")
                                              : Cat("catalog ", name(), " exists already\n"));
  }

 private:
  CatalogSettings settings_;
};

class ListCatalogsCommand : CatalogCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer("Prints a line for each catalog that you may read, or for the one named.");
    DeclareCommon(app, /*needs_name=*/false);
  }

  StatusOr<int> Run() {
    AB_RETURN_IF_ERROR(client().Connect());
    AB_ASSIGN_OR_RETURN(const v1::GetStatusResponse status, client().GetStatus(name()));
    if (!status.database_up())
      return Unavailable("the server cannot read its database, so its list may be out of date");
    size_t width = 0;
    for (const auto& catalog : status.catalogs()) width = std::max(width, catalog.name().size());
    std::string text;
    for (const v1::CatalogStatus& catalog : status.catalogs()) {
      text += absl::StrFormat("%-*s  %s digests, version %d", width, catalog.name(),
                              WithCommas(catalog.digest_count()), catalog.catalog_version());
      if (catalog.algorithm() != kSha256.name()) text += ", " + Printable(catalog.algorithm());
      if (catalog.has_attachment())
        text += ", attached to " + Printable(catalog.attachment().table());
      if (catalog.has_feed()) text += ", fed from " + Printable(catalog.feed().source());
      text += ", " + Printable(catalog.state());
      if (catalog.has_last_sync_time()) {
        text += catalog.last_sync_time() == 0 ? ", not synced yet"
                                              : ", last sync " + TimeText(catalog.last_sync_time());
      }
      if (!catalog.problem().empty()) text += ", problem: " + Printable(catalog.problem());
      text += '\n';
    }
    return Print(status, text);
  }
};

class EndFeedCommand : CatalogCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer("Remove the feed from every server first. The catalog keeps its digests.");
    DeclareCommon(app, /*needs_name=*/true);
  }

  StatusOr<int> Run() {
    AB_RETURN_IF_ERROR(client().Connect());
    v1::EndFeedRequest request;
    request.set_catalog(name());
    // A server that has just lost the feed counts as having it for a few seconds more.
    AB_ASSIGN_OR_RETURN(
        const v1::EndFeedResponse response,
        client().CallWithRetries(client().catalogs(), &v1::CatalogService::Stub::EndFeed, request,
                                 {.give_up_after = 10s}));
    return Print(response, Cat("catalog ", name(),
                               response.ended() ? " is no longer fed\n" : " has no feed\n"));
  }
};

class DropCatalogCommand : CatalogCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer("Its name is free at once, and its rows are freed in the background.");
    app.add_flag("--force", force_, "Drop it even if it holds digests");
    DeclareCommon(app, /*needs_name=*/true);
  }

  StatusOr<int> Run() {
    AB_RETURN_IF_ERROR(client().Connect());
    v1::DeleteCatalogRequest request;
    request.set_catalog(name());
    request.set_force(force_);
    v1::DeleteCatalogResponse response;
    AB_RETURN_IF_ERROR(client().Explain(
        client().catalogs().DeleteCatalog(client().NewContext().get(), request, &response)));
    return Print(response, Cat("dropped catalog ", name(), ", with ",
                               WithCommas(response.digest_count()), " digests\n"));
  }

 private:
  bool force_ = false;
};

}  // namespace

void AddCatalog(CLI::App& app, Action& action) {
  CLI::App& catalog = *app.add_subcommand("catalog", "Create, list and drop catalogs");
  catalog.footer("");
  catalog.require_subcommand(1);
  AddCommand<CreateCatalogCommand>(catalog, action, "create", "Create an empty catalog");
  AddCommand<ListCatalogsCommand>(catalog, action, "list", "List the catalogs");
  AddCommand<EndFeedCommand>(catalog, action, "end-feed", "Make a fed catalog an ordinary one");
  AddCommand<DropCatalogCommand>(catalog, action, "drop", "Delete a catalog and its history");
}

}  // namespace artifact_bloom
