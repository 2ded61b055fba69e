#include "server/grpc/sync_rpc.h"

#include "artifact_bloom/v1/catalog.pb.h"
#include "server/grpc/catalog_methods.h"

namespace artifact_bloom {
namespace {

v1::SyncResponse LastMessageOf(const SyncJob::Outcome& outcome) {
  v1::SyncResponse response;
  response.set_phase("done");
  response.set_listed(outcome.result.listed);
  SetRevision(outcome.head, response);
  response.set_added(outcome.result.added);
  response.set_removed(outcome.result.removed);
  response.set_skipped(outcome.result.skipped);
  response.set_unmatched(outcome.result.unmatched);
  response.set_unmatched_advice(ToValidUtf8(outcome.result.unmatched_advice));
  response.set_warning(outcome.warning);
  return response;
}

void ReportSync(const SharedCall& call, const std::shared_ptr<SyncJob>& job) {
  if (const auto outcome = job->outcome())
    return outcome->ok() ? call->Reply(LastMessageOf(**outcome)) : call->Finish(outcome->status());
  constexpr std::array kPhaseNames = {"waiting", "listing", "committing"};
  v1::SyncResponse progress;
  progress.set_phase(kPhaseNames.at(std::to_underlying(job->phase.load())));
  progress.set_listed(job->listed);
  call->Write(progress, [call, job](bool is_open) {
    if (is_open) return call->Pause(100ms, [call, job] { ReportSync(call, job); });
    job->Cancel();
    call->Finish(Cancelled("the client has gone"));
  });
}

Status BeginSync(const SharedCall& call, const Caller& caller, const v1::SyncRequest& request,
                 FeedService& service) {
  AB_ASSIGN_OR_RETURN(const std::shared_ptr<SyncJob> job,
                      service.Sync(caller, request.catalog(), request.dry_run(), request.force()));
  ReportSync(call, job);
  return OkStatus();
}

}  // namespace

void AddSyncRpc(Dispatcher& dispatcher, FeedService& service) {
  AddStreamingMethod(dispatcher, "Sync", service, BeginSync);
}

}  // namespace artifact_bloom
