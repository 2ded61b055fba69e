#pragma once

#include "server/grpc/dispatcher.h"
#include "server/grpc/receive_gate.h"
#include "src/service/services.h"

namespace artifact_bloom {

// Serves the calls of server/calls.
void AddMessageRpcs(Dispatcher& dispatcher, Services& services, ReceiveGate& gate);

// Serves a unary method for writers whose request may be large. The caller is checked first, and
// the request is received only when `gate` allows it. Unless `begin` fails, it must end the call.
using BeginWrite = std::function<Status(const std::shared_ptr<StreamCall>& call,
                                        const Caller& caller, google::protobuf::Message& request)>;
void AddLargeWrite(Dispatcher& dispatcher, const char* service, const char* name, Role role,
                   const google::protobuf::Message& request_type, ReceiveGate& gate,
                   const BeginWrite& begin);

}  // namespace artifact_bloom
