#include "server/grpc/catalog_rpcs.h"

#include "artifact_bloom/v1/catalog.pb.h"
#include "server/catalog_status.h"
#include "server/grpc/catalog_methods.h"
#include "server/grpc/conversions.h"
#include "server/grpc/import_rpc.h"
#include "server/grpc/message_rpcs.h"

namespace artifact_bloom {
namespace {

Status BeginUpdate(const std::shared_ptr<StreamCall>& call, const Caller& caller,
                   v1::UpdateRequest& request, WriteService& service) {
  StatusOr<Subjects> add = TakeSubjects(*request.mutable_add());
  StatusOr<Subjects> remove = TakeSubjects(*request.mutable_remove());
  AB_RETURN_IF_ERROR(WithContext(add.status(), "add"));
  AB_RETURN_IF_ERROR(WithContext(remove.status(), "remove"));
  call->KeepMemoryFor(add->weight() + remove->weight());
  UpdateCommand command{request.catalog(), *std::move(add), *std::move(remove), call->limits()};
  AB_ASSIGN_OR_RETURN(command.write_id, OptionalIdFromBytes("write_id", request.write_id()));
  service.Update(caller, std::move(command),
                 [call, write_id = request.write_id()](const StatusOr<WriteResult>& result) {
                   result.ok() ? call->Reply(ResponseOf<v1::UpdateResponse>(*result, write_id))
                               : call->Finish(result.status());
                 });
  return OkStatus();
}

// Adds a unary method whose request is a catalog's name.
template <typename Request, typename Run, typename Respond>
void AddForCatalog(Dispatcher& dispatcher, const char* name, auto& service, Run run,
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
      command.settings.normalization = KeyNormalizationNamed(name);
      if (NameOf(*command.settings.normalization) != name)
        return call.Fail(InvalidArgument("key_normalization must be none or nfc"));
    }
    if (!request.algorithm().empty()) {
      const StatusOr<Algorithm> algorithm = Algorithm::Named(request.algorithm());
      if (!algorithm.ok()) return call.Fail(algorithm.status());
      command.settings.algorithm = *algorithm;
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

void AddCatalogRpcs(Dispatcher& dispatcher, CatalogService& service, WriteService& writes,
                    ReceiveGate& gate, Duration import_idle_timeout) {
  AddLargeWrite(
      dispatcher, kCatalogService, "Update", Role::kWrite, v1::UpdateRequest::default_instance(),
      gate, [&writes](const auto& call, const Caller& caller, auto& request) {
        return BeginUpdate(call, caller, static_cast<v1::UpdateRequest&>(request), writes);
      });
  dispatcher.AddStream(kCatalogService, "Import",
                       [&writes, import_idle_timeout](const std::shared_ptr<StreamCall>& call) {
                         const StatusOr<Caller> caller = call->IdentifyWriter();
                         caller.ok() ? ServeImport(call, *caller, writes, import_idle_timeout)
                                     : call->Finish(caller.status());
                       });
  AddCreateAndDelete(dispatcher, service);
  AddCatalogMethod<v1::EndFeedRequest>(
      dispatcher, "EndFeed",
      [&service](const Caller& caller, const v1::EndFeedRequest& request, UnaryCall& call,
                 const auto& done) {
        service.EndFeed(caller, request.catalog(), call.limits(), done);
      },
      [](bool was_fed) {
        v1::EndFeedResponse response;
        response.set_ended(was_fed);
        return response;
      });
  AddForCatalog<v1::GetBaseRequest>(dispatcher, "GetBase", writes, &WriteService::GetBase,
                                    [](const ReplaceBase& base) {
                                      v1::GetBaseResponse response;
                                      SetRevision(base.revision, response);
                                      response.set_repeat_count(base.no_op_count.value_or(0));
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
