#include <cmath>
#include <iostream>

#include "artifact_bloom/v1/lease.grpc.pb.h"
#include "cli/commands/command.h"
#include "cli/support/client.h"
#include "cli/support/options.h"
#include "server/json_view.h"
#include "src/catalog/revision.h"

namespace artifact_bloom {
namespace {

// What the two have in common: each is one call of LeaseService.
class LeaseCommand {
 protected:
  using Stub = v1::LeaseService::Stub;

  void DeclareCommon(CLI::App& app) {
    AddCatalogOption(app, catalog_);
    app.add_flag("--json", as_json_, "Print one JSON object");
    client_.Declare(app);
  }

  template <typename Request, typename Response>
  StatusOr<int> CallAndPrint(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                          Response*),
                             Request request, std::string (*as_text)(const Response&)) {
    AB_RETURN_IF_ERROR(client_.Connect());
    request.set_catalog(catalog_);
    const auto context = client_.NewContext();
    context->set_deadline(std::chrono::system_clock::now() + client_.timeout());
    Stub stub(client_.channel());
    Response response;
    AB_RETURN_IF_ERROR(client_.Explain((stub.*method)(context.get(), request, &response)));
    std::cout << (as_json_ ? ToJson(response).dump() + "\n" : as_text(response));
    return 0;
  }

  const std::string& catalog() const { return catalog_; }

 private:
  Client client_;
  std::string catalog_{kDefaultCatalog};
  bool as_json_ = false;
};

class ListLeasesCommand : LeaseCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer("Prints a line for each, the oldest first, which starts with the lease's id.");
    DeclareCommon(app);
  }

  StatusOr<int> Run() { return CallAndPrint(&Stub::ListLeases, v1::ListLeasesRequest(), AsText); }

 private:
  static std::string AsText(const v1::ListLeasesResponse& response) {
    std::string text;
    for (const v1::LeaseInfo& lease : response.leases()) {
      text += Cat(ToHex(AsBytes(lease.lease_id())), "  open for ", std::lround(lease.age_seconds()),
                  "s, expires in ", std::lround(lease.expires_in_seconds()), "s  ",
                  Printable(lease.holder()), "\n");
    }
    if (const uint64_t more = response.open_count() - response.leases_size(); more > 0)
      std::cerr << WithCommas(more) << " younger leases are not shown\n";
    return text;
  }
};

class RevokeLeasesCommand : LeaseCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer("The holder learns of it at its next call, and must upload again. Nothing is lost.");
    CLI::Option* id =
        AddParsed(app, "id", "ID", "From 'lease list'", [this](const std::string& hex) -> Status {
          AB_ASSIGN_OR_RETURN(const RandomId lease, IdFromHex(hex));
          request_.set_lease_id(lease.data(), lease.size());
          return OkStatus();
        });
    app.add_flag_callback(
           "--all", [this] { request_.set_all(true); },
           "Revoke every lease of the catalog, and stop its collector")
        ->excludes(id);
    DeclareCommon(app);
  }

  StatusOr<int> Run() {
    if (request_.lease_id().empty() && !request_.all())
      return InvalidArgument("give an id from 'artifact-bloom lease list --catalog ", catalog(),
                             "', or --all");
    return CallAndPrint(
        &Stub::RevokeLeases, request_, +[](const v1::RevokeLeasesResponse& response) {
          return Cat("revoked ", response.revoked(), response.revoked() == 1 ? " lease" : " leases",
                     response.stopped_collector() ? ", and stopped a collector\n" : "\n");
        });
  }

 private:
  v1::RevokeLeasesRequest request_;
};

}  // namespace

void AddLease(CLI::App& app, Action& action) {
  CLI::App& lease = *app.add_subcommand("lease", "List and revoke the leases of uploaders");
  lease.footer("");
  lease.require_subcommand(1);
  AddCommand<ListLeasesCommand>(lease, action, "list", "List a catalog's open leases");
  AddCommand<RevokeLeasesCommand>(lease, action, "revoke", "End a lease that holds up collection");
}

}  // namespace artifact_bloom
