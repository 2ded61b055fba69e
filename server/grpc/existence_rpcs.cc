#include "server/grpc/existence_rpcs.h"

#include "server/calls/wire.h"

namespace artifact_bloom {
namespace {

template <typename Request, typename Response>
Status BeginRead(UnaryCall& call, ExistenceService& service) {
  AB_ASSIGN_OR_RETURN(const Caller caller, call.Identify());
  Request request;
  AB_RETURN_IF_ERROR(call.ReadRequest(request));
  AB_ASSIGN_OR_RETURN(ExistsQuery query, TakeQuery(request));
  query.limits = call.limits();
  query.serving_thread = &call.thread();
  call.KeepMemoryFor(query.subjects.weight());
  service.ExistsAsync(caller, std::move(query), [&call](const StatusOr<Answers>& answers) {
    if (!answers.ok()) return call.Fail(answers.status());
    Response response;
    SetAnswers(*answers, response);
    call.Reply(response);
  });
  return OkStatus();
}

}  // namespace

void AddExistenceRpcs(Dispatcher& dispatcher, ExistenceService& service) {
  for (const auto& [name, begin] :
       {std::pair("Exists", &BeginRead<v1::ExistsRequest, v1::ExistsResponse>),
        {"BatchExists", BeginRead<v1::BatchExistsRequest, v1::BatchExistsResponse>}}) {
    dispatcher.AddUnary("artifact_bloom.v1.ExistenceService", name,
                        [&service, begin = begin](UnaryCall& call) {
                          if (const Status begun = begin(call, service); !begun.ok())
                            call.Fail(begun);
                        });
  }
}

}  // namespace artifact_bloom
