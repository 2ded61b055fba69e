#include "server/metrics/endpoint.h"

#include <civetweb.h>

#include <array>

#include "server/listen_address.h"

namespace artifact_bloom {
namespace {

int Respond(mg_connection* connection, int status, const std::string& body) {
  const std::string head = Cat(
      "HTTP/1.1 ", status, " ", mg_get_response_code_text(connection, status),
      "\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\nContent-Length: ", body.size(),
      "\r\nConnection: close\r\n\r\n");
  const bool has_body = std::string_view(mg_get_request_info(connection)->request_method) != "HEAD";
  const std::string response = has_body ? head + body : head;
  mg_write(connection, response.data(), response.size());
  return status;
}

int ServePage(mg_connection* connection) {
  const mg_request_info& request = *mg_get_request_info(connection);
  const auto& pages = *static_cast<const HttpEndpoint::Pages*>(request.user_data);
  const std::string_view path = request.local_uri == nullptr ? "" : request.local_uri;
  if (path == "/metrics") return Respond(connection, 200, pages.metrics());
  if (path == "/healthz") return Respond(connection, 200, "ok\n");
  if (path != "/readyz") return Respond(connection, 404, "see /metrics, /healthz and /readyz\n");
  return pages.is_ready() ? Respond(connection, 200, "ok\n")
                          : Respond(connection, 503, "not ready\n");
}

}  // namespace

StatusOr<std::unique_ptr<HttpEndpoint>> HttpEndpoint::Start(const std::string& address,
                                                            Pages pages) {
  AB_ASSIGN_OR_RETURN(const ListenAddress parsed,
                      ListenAddress::Parse(address, "--metrics-listen"));
  if (!parsed.socket_path().empty()) return InvalidArgument("--metrics-listen takes HOST:PORT");
  AB_RETURN_IF_ERROR(parsed.CheckFree());
  std::unique_ptr<HttpEndpoint> endpoint(new HttpEndpoint(std::move(pages)));
  const std::string ports = parsed.WithPort(parsed.port());
  std::array<const char*, 7> options = {"listening_ports",    ports.c_str(), "num_threads", "4",
                                        "request_timeout_ms", "3000",        nullptr};
  mg_callbacks callbacks{};
  callbacks.begin_request = ServePage;
  endpoint->context_ = mg_start(&callbacks, &endpoint->pages_, options.data());
  mg_server_port bound{};
  if (endpoint->context_ == nullptr || mg_get_server_ports(endpoint->context_, 1, &bound) != 1) {
    return FailedPrecondition("cannot listen on ", address, "; choose another --metrics-listen");
  }
  endpoint->address_ = parsed.WithPort(bound.port);
  return endpoint;
}

HttpEndpoint::~HttpEndpoint() {
  if (context_ != nullptr) mg_stop(context_);
}

}  // namespace artifact_bloom
