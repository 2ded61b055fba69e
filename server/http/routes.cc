#include "server/http/routes.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <microhttpd.h>

#include "server/calls/call.h"
#include "server/catalog_status.h"
#include "server/http/event_bodies.h"
#include "server/http/list_body.h"
#include "server/http/message_body.h"
#include "server/http/read_options.h"
#include "server/json_view.h"

namespace artifact_bloom {
namespace {

// What a route learns from a request's head.
struct RouteCall {
  Services& services;
  Caller caller;
  // The parts of the path where its route has a star. The first is the catalog.
  std::vector<std::string> arguments;
};

// A JSON object with `fields` and the revision.
std::string WithRevision(std::string_view fields, const Revision& revision) {
  return Cat("{", fields, R"(,"catalog_version":)", revision.version, R"(,"commit_id":")",
             ToHex(revision.commit_id), R"("})");
}

const char* JsonFlag(uint8_t flag) { return flag != 0 ? "true" : "false"; }

std::string WrittenJson(const WriteResult& result, std::string_view more = "") {
  return WithRevision(Cat(R"("added":)", result.added, R"(,"removed":)", result.removed, more),
                      result.revision);
}

Status CheckNoParameters(const Exchange& exchange) {
  const Exchange::Parameters parameters = exchange.parameters();
  return parameters.empty() ? OkStatus() : UnknownParameter(parameters.front().first);
}

Status Ask(const RouteCall& call, Exchange& exchange, Subjects subjects,
           void (*reply)(Exchange&, const Answers&)) {
  AB_ASSIGN_OR_RETURN(ExistsQuery query, ParseReadOptions(exchange.parameters()));
  exchange.KeepMemoryFor(subjects.weight());
  query.catalog = call.arguments[0];
  query.subjects = std::move(subjects);
  query.limits = exchange.limits();
  call.services.existence().ExistsAsync(
      call.caller, std::move(query), [&exchange, reply](const StatusOr<Answers>& answers) {
        answers.ok() ? reply(exchange, *answers) : exchange.Fail(answers.status());
      });
  return OkStatus();
}

Status GetDigest(const RouteCall& call, Exchange& exchange) {
  AB_ASSIGN_OR_RETURN(Subjects digest, Subjects::FromTexts({call.arguments[1]}));
  return Ask(call, exchange, std::move(digest), [](Exchange& asked, const Answers& answers) {
    const uint8_t exists = answers.exists.front();
    asked.Reply(exists != 0 ? MHD_HTTP_OK : MHD_HTTP_NOT_FOUND,
                WithRevision(Cat(R"("exists":)", JsonFlag(exists)), answers.revision));
  });
}

Status PostCheck(const RouteCall& call, Exchange& exchange) {
  AB_ASSIGN_OR_RETURN(const std::string json, exchange.TakeJson());
  AB_ASSIGN_OR_RETURN(auto lists, ParseListBody(json, {"digests", "keys"}));
  if (lists.size() != 1) return InvalidArgument("the body must have either digests or keys");
  return Ask(call, exchange, std::move(lists.begin()->second),
             [](Exchange& asked, const Answers& answers) {
               std::string list;
               for (const uint8_t exists : answers.exists)
                 list.append(list.empty() ? "" : ",").append(JsonFlag(exists));
               asked.Reply(MHD_HTTP_OK,
                           WithRevision(Cat(R"("exists":[)", list, "]"), answers.revision));
             });
}

// The header Idempotency-Key, and the write id that stands for it.
struct IdempotencyKey {
  std::string text;
  std::optional<RandomId> write_id;
};

StatusOr<IdempotencyKey> TakeIdempotencyKey(Exchange& exchange) {
  constexpr const char* kHeader = "Idempotency-Key";
  constexpr size_t kLongestKey = 255;
  const std::optional<std::string_view> text = exchange.Header(kHeader);
  if (!text) return IdempotencyKey();
  if (text->empty() || text->size() > kLongestKey)
    return InvalidArgument(kHeader, " must have from 1 to ", kLongestKey, " bytes");
  exchange.AddHeader(kHeader, std::string(*text));
  RandomId id{};
  std::copy_n(Sha256::Of(*text).bytes.begin(), id.size(), id.begin());
  return IdempotencyKey{ToValidUtf8(*text), id};
}

Status PostUpdate(const RouteCall& call, Exchange& exchange) {
  AB_RETURN_IF_ERROR(CheckNoParameters(exchange));
  AB_ASSIGN_OR_RETURN(const std::string json, exchange.TakeJson());
  AB_ASSIGN_OR_RETURN(auto lists, ParseListBody(json, {"add", "remove"}));
  exchange.KeepMemoryFor(lists["add"].weight() + lists["remove"].weight());
  AB_ASSIGN_OR_RETURN(const IdempotencyKey key, TakeIdempotencyKey(exchange));
  const std::string echo = key.write_id ? R"(,"write_id":)" + nlohmann::json(key.text).dump() : "";
  call.services.writes().Update(call.caller,
                                {call.arguments[0], std::move(lists["add"]),
                                 std::move(lists["remove"]), exchange.WriteLimits(), key.write_id},
                                [&exchange, echo](const StatusOr<WriteResult>& result) {
                                  result.ok()
                                      ? exchange.Reply(MHD_HTTP_OK, WrittenJson(*result, echo))
                                      : exchange.Fail(result.status());
                                });
  return OkStatus();
}

// A call of server/calls. Its body has the fields of the gRPC request, and its reply those of the
// response.
Status ServeMessageCall(const MessageCall& method, const RouteCall& call, Exchange& exchange) {
  AB_RETURN_IF_ERROR(CheckNoParameters(exchange));
  const std::unique_ptr<google::protobuf::Message> request(method.request_type->New());
  const google::protobuf::Descriptor& type = *request->GetDescriptor();
  const bool writes = exchange.method() == "POST";
  if (writes) {
    AB_ASSIGN_OR_RETURN(const std::string json, exchange.TakeJson());
    AB_RETURN_IF_ERROR(ParseMessageBody(json, *request));
  }
  exchange.KeepMemoryFor(request->SpaceUsedLong() / Digest::kSize);
  request->GetReflection()->SetString(request.get(), type.FindFieldByName("catalog"),
                                      call.arguments[0]);
  IdempotencyKey key;
  if (const auto* field = type.FindFieldByName("write_id")) {
    AB_ASSIGN_OR_RETURN(key, TakeIdempotencyKey(exchange));
    if (key.write_id)
      request->GetReflection()->SetString(request.get(), field, std::string(AsText(*key.write_id)));
  }
  const MessageCall::Reply reply = [&exchange,
                                    key](const StatusOr<MessageCall::Message*>& response) {
    if (!response.ok()) return exchange.Fail(response.status());
    nlohmann::ordered_json body = ToJson(**response);
    if (key.write_id) body["write_id"] = key.text;
    exchange.Reply(MHD_HTTP_OK, body.dump());
  };
  return method.begin(
      {call.services, call.caller, writes ? exchange.WriteLimits() : exchange.limits(), reply},
      *request);
}

template <StatusOr<std::vector<StoreEvent>> (*Parse)(std::string_view)>
Status PostEvents(const RouteCall& call, Exchange& exchange) {
  AB_RETURN_IF_ERROR(CheckNoParameters(exchange));
  AB_ASSIGN_OR_RETURN(const std::string json, exchange.TakeJson());
  AB_ASSIGN_OR_RETURN(std::vector<StoreEvent> events, Parse(json));
  call.services.feeds().Receive(
      call.caller, {call.arguments[0], std::move(events), exchange.limits()},
      [&exchange](const StatusOr<EventsResult>& result) {
        if (!result.ok()) return exchange.Fail(result.status());
        exchange.Reply(MHD_HTTP_OK,
                       WrittenJson(result->written, Cat(R"(,"ignored":)", result->ignored)));
      });
  return OkStatus();
}

Status GetServerStatus(const RouteCall& call, Exchange& exchange) {
  std::string catalog;
  for (const auto& [name, value] : exchange.parameters()) {
    if (name != "catalog") return UnknownParameter(name);
    if (!catalog.empty()) return InvalidArgument("the parameter catalog is there twice");
    AB_RETURN_IF_ERROR(CheckCatalogName(value));
    catalog = value;
  }
  call.services.catalogs().GetStatus(
      call.caller, catalog, [&exchange](const StatusOr<ServerReport>& report) {
        report.ok() ? exchange.Reply(MHD_HTTP_OK, ToJson(StatusOf(*report)).dump())
                    : exchange.Fail(report.status());
      });
  return OkStatus();
}

struct Route {
  std::string_view method;
  // The names between its slashes. A star stands for any.
  std::vector<std::string> path;
  // Checked here too, so that a caller without it has no body received.
  Role role;
  std::function<Status(const RouteCall&, Exchange&)> serve;
};

std::vector<std::string> PartsOf(std::string_view path) {
  return absl::StrSplit(std::string(path), '/');
}

std::vector<Route> AllRoutes() {
  const auto of_catalog = [](const char* rest) { return PartsOf(Cat("/v1/catalogs/*/", rest)); };
  std::vector<Route> routes = {
      {"GET", of_catalog("digests/*"), Role::kRead, GetDigest},
      {"POST", of_catalog("check"), Role::kRead, PostCheck},
      {"POST", of_catalog("update"), Role::kWrite, PostUpdate},
      {"POST", of_catalog("events/s3"), Role::kWrite, PostEvents<ParseS3Events>},
      {"POST", of_catalog("events/registry"), Role::kWrite, PostEvents<ParseRegistryEvents>},
      {"GET", PartsOf("/v1/status"), Role::kRead, GetServerStatus}};
  for (const MessageCall& call : MessageCalls()) {
    routes.push_back({call.http_method, of_catalog(call.http_path), call.role,
                      std::bind_front(ServeMessageCall, std::cref(call))});
  }
  return routes;
}

// The parts of a path where `pattern` has a star, if it fits.
std::optional<std::vector<std::string>> MatchPath(const std::vector<std::string>& pattern,
                                                  const std::vector<std::string>& parts) {
  if (parts.size() != pattern.size()) return std::nullopt;
  std::vector<std::string> arguments;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (pattern[i] == "*" ? parts[i].empty() : parts[i] != pattern[i]) return std::nullopt;
    if (pattern[i] == "*") arguments.push_back(parts[i]);
  }
  return arguments;
}

// The catalog that a request delivers events for. Unset for any other request.
std::optional<std::string> CatalogOfEvents(const Exchange& exchange) {
  const auto arguments = MatchPath(PartsOf("/v1/catalogs/*/events/*"), PartsOf(exchange.path()));
  return arguments ? std::optional(arguments->front()) : std::nullopt;
}

// Ceph and SNS can send only a user and a password with their events, so there the password is the
// token.
std::string AuthorizationOf(const Exchange& exchange) {
  constexpr std::string_view kScheme = "basic ";
  std::string header(exchange.Header("Authorization").value_or(""));
  std::string pair;
  if (!StartsWithIgnoringCase(header, kScheme) || !CatalogOfEvents(exchange) ||
      !absl::Base64Unescape(header.substr(kScheme.size()), &pair))
    return header;
  return "Bearer " + pair.substr(pair.find(':') + 1);
}

StatusOr<std::pair<const Route*, RouteCall>> FindRoute(Exchange& exchange, Services& services,
                                                       const Gatekeeper& gatekeeper) {
  AB_ASSIGN_OR_RETURN(Caller caller, gatekeeper.Identify(AuthorizationOf(exchange)));
  exchange.Attribute(caller);
  static const std::vector<Route> kRoutes = AllRoutes();
  const std::vector<std::string> parts = PartsOf(exchange.path());
  for (const Route& route : kRoutes) {
    auto arguments = MatchPath(route.path, parts);
    if (!arguments) continue;
    if (route.method != (exchange.method() == "HEAD" ? "GET" : exchange.method())) {
      exchange.AddHeader("Allow", route.method == "GET" ? "GET, HEAD" : "POST");
      return InvalidArgument("this route takes ", route.method);
    }
    if (!arguments->empty()) AB_RETURN_IF_ERROR(caller.Permit(arguments->front(), route.role));
    return std::pair(&route, RouteCall{services, std::move(caller), *std::move(arguments)});
  }
  return InvalidArgument("there is no route ", Quoted(exchange.path()),
                         "; a check is GET /v1/catalogs/NAME/digests/DIGEST");
}

}  // namespace

HeadHandler HttpRoutes(Services& services, const Gatekeeper& gatekeeper, BrowserGuard guard) {
  return [&services, &gatekeeper, guard = std::move(guard)](Exchange& exchange) -> BodyHandler {
    const Status allowed = guard.Check(exchange);
    auto found = allowed.ok() ? FindRoute(exchange, services, gatekeeper) : allowed;
    if (!found.ok()) {
      const std::optional<std::string> catalog = CatalogOfEvents(exchange);
      if (catalog && allowed.ok() && !absl::IsInvalidArgument(found.status()))
        services.feeds().NoteRefusedEvents(*catalog);
      exchange.Fail(found.status());
      return nullptr;
    }
    if (const Status typed = CheckJsonContentType(exchange);
        exchange.method() == "POST" && !typed.ok()) {
      exchange.Fail(typed, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE);
      return nullptr;
    }
    return [route = found->first, call = std::move(found->second)](Exchange& whole) {
      return route->serve(call, whole);
    };
  };
}

}  // namespace artifact_bloom
