#pragma once

#include "server/grpc/conversions.h"
#include "server/grpc/dispatcher.h"

// The two shapes that most methods of CatalogService have.
namespace artifact_bloom {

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

using SharedCall = std::shared_ptr<StreamCall>;

// Adds a method that takes one request and streams its reply, for callers that may write. Unless
// `begin` returns an error, it must end the call.
template <typename Request, typename Service>
void AddStreamingMethod(Dispatcher& dispatcher, const char* name, Service& service,
                        Status (*begin)(const SharedCall&, const Caller&, const Request&,
                                        Service&)) {
  dispatcher.AddStream(kCatalogService, name, [&service, begin](const SharedCall& call) {
    constexpr Duration kRequestTimeout = 10s;
    const StatusOr<Caller> caller = call->IdentifyWriter();
    if (!caller.ok()) return call->Finish(caller.status());
    const auto request = std::make_shared<Request>();
    call->Read(*request, kRequestTimeout, [=, &service](const StatusOr<bool>& has_request) {
      if (!has_request.ok()) return call->Finish(has_request.status());
      call->KeepMemoryFor(0);
      const Status begun = *has_request ? begin(call, *caller, *request, service)
                                        : InvalidArgument("the call has no request");
      if (!begun.ok()) call->Finish(begun);
    });
  });
}

}  // namespace artifact_bloom
