#include "server/grpc/catalog_rpcs.h"

#include "artifact_bloom/v1/catalog.pb.h"
#include "server/catalog_status.h"
#include "server/grpc/import_rpc.h"
#include "server/grpc/wire.h"

namespace artifact_bloom {
namespace {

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

// Adds a unary method. `begin` calls the service, and `respond` turns the result into a message.
template <typename Request, typename Begin, typename Respond>
void AddCatalogMethod(Dispatcher& dispatcher, const char* name, Begin begin, Respond respond) {
  dispatcher.AddUnary(kCatalogService, name, [begin, respond](UnaryCall& call) {
    const StatusOr<Caller> caller = call.Identify();
    Request request;
    if (const Status read = caller.ok() ? call.ReadRequest(request) : caller.status(); !read.ok())
      return call.Fail(read);
    begin(*caller, request, call, [&call, respond](const auto& result) {
      result.ok() ? call.Reply(respond(*result)) : call.Fail(result.status());
    });
  });
}

// The same, for one whose request is a catalog's name.
template <typename Request, typename Run, typename Respond>
void AddForCatalog(Dispatcher& dispatcher, const char* name, CatalogService& service, Run run,
                   Respond respond) {
  const auto begin = [&service, run](const Caller& caller, const Request& request,
                                     UnaryCall& /*call*/, const auto& done) {
    (service.*run)(caller, request.catalog(), done);
  };
  AddCatalogMethod<Request>(dispatcher, name, begin, respond);
}

void AddCreateAndDelete(Dispatcher& dispatcher, CatalogService& service) {
  const auto create = [&service](const Caller& caller, const v1::CreateCatalogRequest& request,
                                 UnaryCall& call, const auto& done) {
    CreateCommand command{.catalog = request.catalog(), .limits = call.limits()};
    if (const std::string& name = request.key_normalization(); !name.empty()) {
      command.normalization = KeyNormalizationNamed(name);
      if (NameOf(*command.normalization) != name)
        return call.Fail(InvalidArgument("key_normalization must be none or nfc"));
    }
    service.Create(caller, command, done);
  };
  AddCatalogMethod<v1::CreateCatalogRequest>(
      dispatcher, "CreateCatalog", create, [](const Creation& creation) {
        v1::CreateCatalogResponse response;
        response.set_created(creation.is_new);
        *response.mutable_status() = StatusOf(creation.report);
        return response;
      });

  const auto drop = [&service](const Caller& caller, const v1::DeleteCatalogRequest& request,
                               UnaryCall& call, const auto& done) {
    service.Drop(caller, {request.catalog(), request.force(), call.limits()}, done);
  };
  AddCatalogMethod<v1::DeleteCatalogRequest>(dispatcher, "DeleteCatalog", drop, [](uint64_t held) {
    v1::DeleteCatalogResponse response;
    response.set_digest_count(held);
    return response;
  });
}

}  // namespace

void AddCatalogRpcs(Dispatcher& dispatcher, CatalogService& service, ReceiveGate& gate,
                    Duration import_idle_timeout) {
  dispatcher.AddStream(kCatalogService, "Update", [&](const std::shared_ptr<StreamCall>& call) {
    const StatusOr<Caller> caller = call->IdentifyWriter();
    caller.ok() ? ServeUpdate(call, *caller, service, gate) : call->Finish(caller.status());
  });
  dispatcher.AddStream(kCatalogService, "Import",
                       [&service, import_idle_timeout](const std::shared_ptr<StreamCall>& call) {
                         const StatusOr<Caller> caller = call->IdentifyWriter();
                         caller.ok() ? ServeImport(call, *caller, service, import_idle_timeout)
                                     : call->Finish(caller.status());
                       });
  AddCreateAndDelete(dispatcher, service);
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
