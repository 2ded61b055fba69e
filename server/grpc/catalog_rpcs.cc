#include "server/grpc/catalog_rpcs.h"

#include "artifact_bloom/v1/catalog.pb.h"
#include "server/catalog_status.h"
#include "server/grpc/import_rpc.h"
#include "server/grpc/wire.h"

namespace artifact_bloom {
namespace {

constexpr const char* kCatalogService = "artifact_bloom.v1.CatalogService";

// A caller that may write nowhere is refused before any of its messages is received.
StatusOr<Caller> IdentifyWriter(const Call& call) {
  AB_ASSIGN_OR_RETURN(Caller caller, call.Identify());
  AB_RETURN_IF_ERROR(caller.PermitRole(Role::kWrite));
  return caller;
}

Status BeginUpdate(const std::shared_ptr<StreamCall>& call, const Caller& caller,
                   v1::UpdateRequest& request, CatalogService& service) {
  StatusOr<Subjects> add = TakeSubjects(*request.mutable_add());
  StatusOr<Subjects> remove = TakeSubjects(*request.mutable_remove());
  AB_RETURN_IF_ERROR(WithContext(add.status(), "add"));
  AB_RETURN_IF_ERROR(WithContext(remove.status(), "remove"));
  call->KeepMemoryFor(add->weight() + remove->weight());
  service.Update(caller, {request.catalog(), *std::move(add), *std::move(remove), call->limits()},
                 [call](const StatusOr<WriteResult>& result) {
                   result.ok() ? call->Reply(ResponseOf<v1::UpdateResponse>(*result))
                               : call->Finish(result.status());
                 });
  return OkStatus();
}

void ServeUpdate(const std::shared_ptr<StreamCall>& call, const Caller& caller,
                 CatalogService& service, ReceiveGate& gate) {
  gate.Enter([call, caller, &service](const ReceiveGate::Pass& pass) {
    const auto request = std::make_shared<v1::UpdateRequest>();
    call->Read(*request, std::nullopt,
               [call, caller, &service, request, pass](const StatusOr<bool>& has_request) {
                 Status outcome = has_request.status();
                 if (outcome.ok()) {
                   outcome = *has_request ? BeginUpdate(call, caller, *request, service)
                                          : InvalidArgument("the call has no request");
                 }
                 if (!outcome.ok()) call->Finish(outcome);
               });
  });
}

// Adds a method whose request is a catalog's name. `respond` turns the result into a message.
template <typename Request, typename Result, typename Respond>
void AddForCatalog(Dispatcher& dispatcher, const char* name, CatalogService& service,
                   void (CatalogService::*run)(const Caller&, const std::string&,
                                               const CatalogService::Callback<Result>&),
                   Respond respond) {
  dispatcher.AddUnary(kCatalogService, name, [&service, run, respond](UnaryCall& call) {
    const StatusOr<Caller> caller = call.Identify();
    Request request;
    if (const Status read = caller.ok() ? call.ReadRequest(request) : caller.status(); !read.ok())
      return call.Fail(read);
    (service.*run)(*caller, request.catalog(), [&call, respond](const StatusOr<Result>& result) {
      result.ok() ? call.Reply(respond(*result)) : call.Fail(result.status());
    });
  });
}

}  // namespace

void AddCatalogRpcs(Dispatcher& dispatcher, CatalogService& service, ReceiveGate& gate,
                    Duration import_idle_timeout) {
  dispatcher.AddStream(kCatalogService, "Update", [&](const std::shared_ptr<StreamCall>& call) {
    const StatusOr<Caller> caller = IdentifyWriter(*call);
    caller.ok() ? ServeUpdate(call, *caller, service, gate) : call->Finish(caller.status());
  });
  dispatcher.AddStream(kCatalogService, "Import",
                       [&service, import_idle_timeout](const std::shared_ptr<StreamCall>& call) {
                         const StatusOr<Caller> caller = IdentifyWriter(*call);
                         caller.ok() ? ServeImport(call, *caller, service, import_idle_timeout)
                                     : call->Finish(caller.status());
                       });
  AddForCatalog<v1::GetBaseRequest>(dispatcher, "GetBase", service, &CatalogService::GetBase,
                                    [](const ListingBase& base) {
                                      v1::GetBaseResponse response;
                                      SetRevision(base.revision, response);
                                      response.set_repeat_count(base.repeat_count.value_or(0));
                                      return response;
                                    });
  AddForCatalog<v1::GetStatusRequest>(dispatcher, "GetStatus", service, &CatalogService::GetStatus,
                                      [](const ServerReport& report) { return StatusOf(report); });
  AddForCatalog<v1::RebuildRequest>(dispatcher, "Rebuild", service, &CatalogService::Rebuild,
                                    [](const CatalogReport& report) {
                                      v1::RebuildResponse response;
                                      *response.mutable_status() = StatusOf(report);
                                      return response;
                                    });
}

}  // namespace artifact_bloom
