#include "server/http/routes.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <microhttpd.h>

#include "server/catalog_status.h"
#include "server/http/event_bodies.h"
#include "server/http/list_body.h"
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
  AB_ASSIGN_OR_RETURN(const Digest digest, ParseDigestText(call.arguments[1]));
  return Ask(call, exchange, Subjects::Of(digest), [](Exchange& asked, const Answers& answers) {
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

Status PostUpdate(const RouteCall& call, Exchange& exchange) {
  AB_RETURN_IF_ERROR(CheckNoParameters(exchange));
  AB_ASSIGN_OR_RETURN(const std::string json, exchange.TakeJson());
  AB_ASSIGN_OR_RETURN(auto lists, ParseListBody(json, {"add", "remove"}));
  exchange.KeepMemoryFor(lists["add"].weight() + lists["remove"].weight());
  call.services.catalogs().Update(
      call.caller,
      {call.arguments[0], std::move(lists["add"]), std::move(lists["remove"]), exchange.limits()},
      [&exchange](const StatusOr<WriteResult>& result) {
        result.ok() ? exchange.Reply(MHD_HTTP_OK, WrittenJson(*result))
                    : exchange.Fail(result.status());
      });
  return OkStatus();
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
  const char* path;
  // Checked here too, so that a caller without it has no body received.
  Role role;
  Status (*serve)(const RouteCall&, Exchange&);
};

constexpr auto kRoutes = std::to_array<Route>({
    {"GET", "/v1/catalogs/*/digests/*", Role::kRead, GetDigest},
    {"POST", "/v1/catalogs/*/check", Role::kRead, PostCheck},
    {"POST", "/v1/catalogs/*/update", Role::kWrite, PostUpdate},
    {"POST", "/v1/catalogs/*/events/s3", Role::kWrite, PostEvents<ParseS3Events>},
    {"POST", "/v1/catalogs/*/events/registry", Role::kWrite, PostEvents<ParseRegistryEvents>},
    {"GET", "/v1/status", Role::kRead, GetServerStatus},
});

// The parts of `path` where `pattern` has a star, if it fits.
std::optional<std::vector<std::string>> MatchPath(const char* pattern, std::string_view path) {
  const std::vector<std::string> wanted = absl::StrSplit(pattern, '/');
  std::vector<std::string> parts = absl::StrSplit(std::string(path), '/');
  if (parts.size() != wanted.size()) return std::nullopt;
  std::vector<std::string> arguments;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (wanted[i] == "*" ? parts[i].empty() : parts[i] != wanted[i]) return std::nullopt;
    if (wanted[i] == "*") arguments.push_back(std::move(parts[i]));
  }
  return arguments;
}

// Ceph can send only a user and a password with its events, so there the password is the token.
std::string AuthorizationOf(const Exchange& exchange) {
  constexpr std::string_view kScheme = "basic ";
  std::string header(exchange.Header("Authorization").value_or(""));
  std::string pair;
  if (!StartsWithIgnoringCase(header, kScheme) ||
      !MatchPath("/v1/catalogs/*/events/*", exchange.path()) ||
      !absl::Base64Unescape(header.substr(kScheme.size()), &pair))
    return header;
  return "Bearer " + pair.substr(pair.find(':') + 1);
}

StatusOr<std::pair<const Route*, RouteCall>> FindRoute(const Exchange& exchange, Services& services,
                                                       const Gatekeeper& gatekeeper) {
  AB_ASSIGN_OR_RETURN(Caller caller, gatekeeper.Identify(AuthorizationOf(exchange)));
  for (const Route& route : kRoutes) {
    auto arguments = MatchPath(route.path, exchange.path());
    if (!arguments) continue;
    if (route.method != (exchange.method() == "HEAD" ? "GET" : exchange.method()))
      return InvalidArgument("this route takes ", route.method);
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
      exchange.Fail(found.status());
      return nullptr;
    }
    if (const Status typed = CheckJsonContentType(exchange);
        exchange.method() == "POST" && !typed.ok()) {
      exchange.Fail(typed, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE);
      return nullptr;
    }
    return [serve = found->first->serve, call = std::move(found->second)](Exchange& whole) {
      return serve(call, whole);
    };
  };
}

}  // namespace artifact_bloom
