#include "server/grpc/message_rpcs.h"

#include "artifact_bloom/v1/existence.pb.h"
#include "server/calls/call.h"

namespace artifact_bloom {
namespace {

using google::protobuf::Message;

bool CarriesDigests(const Message& request) {
  const google::protobuf::Descriptor& type = *request.GetDescriptor();
  for (int i = 0; i < type.field_count(); ++i) {
    if (type.field(i)->message_type() == v1::DigestList::descriptor()) return true;
  }
  return false;
}

// These do not pass the gate, so that no large write delays a renewal.
Status BeginSmallCall(const MessageCall& method, Services& services, UnaryCall& call) {
  AB_ASSIGN_OR_RETURN(const Caller caller, call.IdentifyWriter(method.role));
  const std::unique_ptr<Message> request(method.request_type->New());
  AB_RETURN_IF_ERROR(call.ReadRequest(*request));
  call.KeepMemoryFor(0);
  const MessageCall::Reply reply = [&call](const StatusOr<Message*>& response) {
    response.ok() ? call.Reply(**response) : call.Fail(response.status());
  };
  return method.begin({services, caller, call.limits(), reply}, *request);
}

Status BeginLargeCall(const MessageCall& method, Services& services,
                      const std::shared_ptr<StreamCall>& call, const Caller& caller,
                      Message& request) {
  call->KeepMemoryFor(request.SpaceUsedLong() / Digest::kSize);
  const MessageCall::Reply reply = [call](const StatusOr<Message*>& response) {
    response.ok() ? call->Reply(**response) : call->Finish(response.status());
  };
  return method.begin({services, caller, call->limits(), reply}, request);
}

void ReceiveLargeWrite(const std::shared_ptr<StreamCall>& call, const Caller& caller,
                       const Message& request_type, const ReceiveGate::Pass& pass,
                       const BeginWrite& begin) {
  const std::shared_ptr<Message> request(request_type.New());
  call->Read(*request, std::nullopt,
             [call, caller, request, pass, begin](const StatusOr<bool>& has_request) {
               Status outcome = has_request.status();
               if (outcome.ok()) {
                 outcome = *has_request ? begin(call, caller, *request)
                                        : InvalidArgument("the call has no request");
               }
               if (!outcome.ok()) call->Finish(outcome);
             });
}

}  // namespace

void AddLargeWrite(Dispatcher& dispatcher, const char* service, const char* name, Role role,
                   const Message& request_type, ReceiveGate& gate, const BeginWrite& begin) {
  dispatcher.AddStream(
      service, name, [role, &request_type, &gate, begin](const std::shared_ptr<StreamCall>& call) {
        const StatusOr<Caller> caller = call->IdentifyWriter(role);
        if (!caller.ok()) return call->Finish(caller.status());
        gate.Enter([call, caller = *caller, &request_type, begin](const ReceiveGate::Pass& pass) {
          ReceiveLargeWrite(call, caller, request_type, pass, begin);
        });
      });
}

void AddMessageRpcs(Dispatcher& dispatcher, Services& services, ReceiveGate& gate) {
  for (const MessageCall& method : MessageCalls()) {
    if (CarriesDigests(*method.request_type)) {
      AddLargeWrite(dispatcher, method.service, method.name, method.role, *method.request_type,
                    gate, std::bind_front(BeginLargeCall, std::cref(method), std::ref(services)));
      continue;
    }
    dispatcher.AddUnary(method.service, method.name, [&method, &services](UnaryCall& call) {
      if (const Status begun = BeginSmallCall(method, services, call); !begun.ok())
        call.Fail(begun);
    });
  }
}

}  // namespace artifact_bloom
