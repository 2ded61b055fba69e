#include "server/grpc/catalog_rpcs.h"

#include <future>

#include "artifact_bloom/v1/catalog.grpc.pb.h"
#include "postgres/writer.h"
#include "server/grpc/cancel_watch.h"
#include "server/grpc/catalog_status.h"
#include "server/grpc/wire.h"
#include "server/version.h"

namespace artifact_bloom {
namespace {

using ImportStream = grpc::ServerReader<v1::ImportRequest>;

// Calls `start` with a callback, and waits for that to be called or for the caller to leave.
template <typename Result, typename Start>
Result AwaitCallback(const CallLimits& limits, Start start) {
  const auto promise = std::make_shared<std::promise<Result>>();
  std::future<Result> result = promise->get_future();
  start([promise](const Result& value) { promise->set_value(value); });
  while (result.wait_for(50ms) != std::future_status::ready) {
    if (const Status gone = limits.Check(Clock::Real().Now()); !gone.ok()) return Result(gone);
  }
  return result.get();
}

// Makes this server's reads include a write: by following it, or else by not using the filter.
void AwaitVisible(Coordinator& catalog, const CallLimits& limits) {
  const auto synced = AwaitCallback<StatusOr<std::shared_ptr<const Snapshot>>>(
      limits, [&](const auto& done) { catalog.Sync(limits, 1s, done); });
  if (!synced.ok() || *synced == nullptr) catalog.Distrust();
}

StatusOr<Subjects> DigestsOf(v1::DigestList list, const Coordinator& catalog) {
  AB_ASSIGN_OR_RETURN(Subjects subjects, TakeSubjects(list));
  AB_RETURN_IF_ERROR(subjects.HashKeys(catalog.normalization()));
  return subjects;
}

template <typename Response>
void SetWriteResult(const WriteResult& result, Response& response) {
  SetRevision(result.revision, response);
  response.set_added(result.added);
  response.set_removed(result.removed);
}

class CatalogRpcs final : public v1::CatalogService::Service {
 public:
  CatalogRpcs(Registry& registry, PostgresSource& source, Pool& primary,
              const AccessControl& access)
      : registry_(registry), source_(source), primary_(primary), access_(access) {}

  grpc::Status Update(grpc::ServerContext* context, const v1::UpdateRequest* request,
                      v1::UpdateResponse* response) override {
    return Serve(*context, &CatalogRpcs::RunUpdate, *request, *response);
  }
  grpc::Status Import(grpc::ServerContext* context, ImportStream* stream,
                      v1::ImportResponse* response) override {
    return Serve(*context, &CatalogRpcs::RunImport, *stream, *response);
  }
  grpc::Status GetStatus(grpc::ServerContext* context, const v1::GetStatusRequest* request,
                         v1::GetStatusResponse* response) override {
    return Serve(*context, &CatalogRpcs::RunGetStatus, *request, *response);
  }
  grpc::Status Rebuild(grpc::ServerContext* context, const v1::RebuildRequest* request,
                       v1::RebuildResponse* response) override {
    return Serve(*context, &CatalogRpcs::RunRebuild, *request, *response);
  }

 private:
  struct Rpc {
    const Caller& caller;
    const CallLimits& limits;
  };

  template <typename Request, typename Response>
  grpc::Status Serve(grpc::ServerContext& context,
                     Status (CatalogRpcs::*run)(const Rpc&, Request&, Response&), Request& request,
                     Response& response) {
    const StatusOr<Caller> caller = access_.Identify(context);
    if (!caller.ok()) return ToGrpc(caller.status());
    const auto limits = cancel_watch_.Watch(context);
    return ToGrpc((this->*run)({*caller, *limits}, request, response));
  }

  StatusOr<std::shared_ptr<Coordinator>> Find(const Rpc& rpc, const std::string& name, Role role) {
    AB_RETURN_IF_ERROR(rpc.caller.Permit(name, role));
    if (auto catalog = registry_.Find(name)) return catalog;
    return AwaitCallback<StatusOr<std::shared_ptr<Coordinator>>>(
        rpc.limits, [&](const auto& done) { registry_.Discover(name, done); });
  }

  StatusOr<std::shared_ptr<Coordinator>> FindForWrite(const Rpc& rpc, const std::string& name) {
    AB_ASSIGN_OR_RETURN(auto catalog, Find(rpc, name, Role::kWrite));
    if (registry_.options().read_only) {
      return FailedPrecondition("this server is --read-only; write through another one");
    }
    return catalog;
  }

  Status RunUpdate(const Rpc& rpc, const v1::UpdateRequest& request, v1::UpdateResponse& response) {
    const std::string name = CatalogOrDefault(request.catalog());
    AB_ASSIGN_OR_RETURN(const auto catalog, FindForWrite(rpc, name));
    const StatusOr<Subjects> add = DigestsOf(request.add(), *catalog);
    const StatusOr<Subjects> remove = DigestsOf(request.remove(), *catalog);
    AB_RETURN_IF_ERROR(WithContext(add.status(), "add"));
    AB_RETURN_IF_ERROR(WithContext(remove.status(), "remove"));
    AB_RETURN_IF_ERROR(CheckBatchSize(add->size() + remove->size()));
    AB_RETURN_IF_ERROR(rpc.caller.Charge(add->size() + remove->size()));
    AB_ASSIGN_OR_RETURN(const WriteResult result, UpdateCatalog(primary_, name, add->digests(),
                                                                remove->digests(), rpc.limits));
    AwaitVisible(*catalog, rpc.limits);
    SetWriteResult(result, response);
    return OkStatus();
  }

  StatusOr<ImportPlan> PlanImport(const std::string& name, const v1::ImportHeader& header) {
    AB_ASSIGN_OR_RETURN(const CatalogHead head, source_.ReadHead(name));
    if (head.attachment) {
      return FailedPrecondition("catalog ", name,
                                " is attached to a table; write to that table instead");
    }
    ImportPlan plan{name, ImportPlan::Mode::kReplace, head.revision, header.dry_run(),
                    header.force()};
    const bool has_base = header.base_version() != 0 || !header.base_commit_id().empty();
    if (header.mode() == v1::IMPORT_MODE_REPLACE) {
      if (!has_base) return plan;
      plan.base.version = header.base_version();
      AB_ASSIGN_OR_RETURN(plan.base.commit_id, CommitIdFromBytes(header.base_commit_id()));
      return plan;
    }
    if (header.mode() != v1::IMPORT_MODE_ADD && header.mode() != v1::IMPORT_MODE_REMOVE) {
      return InvalidArgument("the import's mode must be add, remove or replace");
    }
    if (has_base || plan.dry_run || plan.force) {
      return InvalidArgument("dry_run, force and the base are for IMPORT_MODE_REPLACE");
    }
    plan.mode =
        header.mode() == v1::IMPORT_MODE_ADD ? ImportPlan::Mode::kAdd : ImportPlan::Mode::kRemove;
    return plan;
  }

  Status RunImport(const Rpc& rpc, ImportStream& stream, v1::ImportResponse& response) {
    v1::ImportRequest request;
    if (!stream.Read(&request) || !request.has_header()) {
      return InvalidArgument("an import starts with a header");
    }
    const std::string name = CatalogOrDefault(request.header().catalog());
    AB_ASSIGN_OR_RETURN(const auto catalog, FindForWrite(rpc, name));
    AB_ASSIGN_OR_RETURN(ImportPlan plan, PlanImport(name, request.header()));
    artifact_bloom::Import import(primary_, std::move(plan), rpc.limits);
    uint64_t received = 0;
    bool has_message = false;
    while ((has_message = stream.Read(&request)) && request.has_digests()) {
      const StatusOr<Subjects> chunk = DigestsOf(std::move(*request.mutable_digests()), *catalog);
      AB_RETURN_IF_ERROR(WithContext(chunk.status(), "after ", received, " digests"));
      AB_RETURN_IF_ERROR(rpc.caller.ChargeOrWait(chunk->size(), rpc.limits.stop));
      AB_RETURN_IF_ERROR(import.Stage(chunk->digests()));
      received += chunk->size();
    }
    if (!has_message || !request.has_commit() || request.commit().digest_count() != received) {
      return InvalidArgument("the import did not end with a commit for its ", received,
                             " digests; nothing was changed");
    }
    AB_ASSIGN_OR_RETURN(const WriteResult result, import.Apply());
    AwaitVisible(*catalog, rpc.limits);
    SetWriteResult(result, response);
    response.set_warning(result.warning);
    return OkStatus();
  }

  Status RunGetStatus(const Rpc& rpc, const v1::GetStatusRequest& request,
                      v1::GetStatusResponse& response) {
    response.set_server_version(kProgramVersion);
    response.set_database_up(registry_.database_status().ok());
    if (!request.catalog().empty()) {
      AB_ASSIGN_OR_RETURN(const auto catalog, Find(rpc, request.catalog(), Role::kRead));
      *response.add_catalogs() = StatusOf(*catalog);
      return OkStatus();
    }
    const auto catalogs = registry_.catalogs();
    for (const auto& [name, catalog] : *catalogs) {
      if (rpc.caller.Permit(name, Role::kRead).ok()) *response.add_catalogs() = StatusOf(*catalog);
    }
    return OkStatus();
  }

  Status RunRebuild(const Rpc& rpc, const v1::RebuildRequest& request,
                    v1::RebuildResponse& response) {
    AB_ASSIGN_OR_RETURN(const auto catalog,
                        Find(rpc, CatalogOrDefault(request.catalog()), Role::kWrite));
    AB_RETURN_IF_ERROR(
        AwaitCallback<Status>(rpc.limits, [&](const auto& done) { catalog->Rebuild(done); }));
    AwaitVisible(*catalog, rpc.limits);  // The report is written when a step ends.
    *response.mutable_status() = StatusOf(*catalog);
    return OkStatus();
  }

  Registry& registry_;
  PostgresSource& source_;
  Pool& primary_;
  const AccessControl& access_;
  CancelWatch cancel_watch_;
};

}  // namespace

std::unique_ptr<grpc::Service> MakeCatalogRpcs(Registry& registry, PostgresSource& source,
                                               Pool& primary, const AccessControl& access) {
  return std::make_unique<CatalogRpcs>(registry, source, primary, access);
}

}  // namespace artifact_bloom
