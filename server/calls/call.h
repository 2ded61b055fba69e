#pragma once

#include <google/protobuf/message.h>

#include <functional>
#include <memory>
#include <vector>

#include "src/service/services.h"

// The calls of LeaseService and CollectionService. gRPC and HTTP carry the same messages for them,
// so each is translated once, here, and both front ends serve the whole table.
namespace artifact_bloom {

// One such call: its gRPC method, its HTTP route, and the function that serves both.
struct MessageCall {
  using Message = google::protobuf::Message;
  // Gets the response, which lives only until it returns, or an error.
  using Reply = std::function<void(const StatusOr<Message*>&)>;

  struct Context {
    Services& services;
    const Caller& caller;
    const CallLimits& limits;
    const Reply& reply;
  };

  // The gRPC method. Its request has the field `catalog`.
  const char* service;
  const char* name;
  // The HTTP route, below /v1/catalogs/NAME/.
  const char* http_method;
  const char* http_path;
  // Checked before the request is received, and again by the service.
  Role role;
  const Message* request_type;
  // Takes the request apart, and calls the service. Unless it fails, `reply` is called once, on any
  // thread.
  std::function<Status(const Context&, Message& request)> begin;
};

template <typename Request>
MessageCall MakeCall(const char* service, const char* name, const char* http_method,
                     const char* http_path, Role role,
                     std::function<Status(const MessageCall::Context&, Request&)> begin) {
  return {service,
          name,
          http_method,
          http_path,
          role,
          &Request::default_instance(),
          [begin = std::move(begin)](const MessageCall::Context& context, auto& request) {
            return begin(context, static_cast<Request&>(request));
          }};
}

// A service's callback that replies with what `respond` makes of the result.
template <typename Respond>
auto ReplyWith(const MessageCall::Context& context, const Respond& respond) {
  return [reply = context.reply, respond](const auto& result) {
    if (!result.ok()) return reply(result.status());
    auto response = respond(*result);
    reply(&response);
  };
}

// From the fields seen_version and seen_commit_id.
template <typename Request>
StatusOr<Revision> SeenRevision(const Request& request) {
  AB_ASSIGN_OR_RETURN(const CommitId id, IdFromBytes("seen_commit_id", request.seen_commit_id()));
  return Revision{request.seen_version(), id};
}

// Checks a time to live that a client has asked for. If it asked for 0, gives `usual`.
StatusOr<Duration> TtlOf(double seconds, Duration usual);
// Checks the text by which a client describes itself, so that it is safe to store and to show.
StatusOr<std::string> HolderOf(const std::string& text);

std::vector<MessageCall> LeaseCalls();
std::vector<MessageCall> CollectionCalls();
// The calls of both services.
const std::vector<MessageCall>& MessageCalls();

}  // namespace artifact_bloom
