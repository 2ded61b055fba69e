#include "server/metrics/endpoint.h"

#include <fcntl.h>
#include <microhttpd.h>

namespace artifact_bloom {
namespace {

MHD_Result Respond(MHD_Connection* connection, unsigned status, std::string body) {
  MHD_Response* response =
      MHD_create_response_from_buffer(body.size(), body.data(), MHD_RESPMEM_MUST_COPY);
  MHD_add_response_header(response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
  const MHD_Result queued = MHD_queue_response(connection, status, response);
  MHD_destroy_response(response);
  return queued;
}

MHD_Result ServePage(void* context, MHD_Connection* connection, const char* url,
                     const char* /*method*/, const char* /*version*/, const char* /*body*/,
                     size_t* /*body_size*/, void** /*state*/) {
  const auto& pages = *static_cast<const MetricsEndpoint::Pages*>(context);
  const std::string_view path = url;
  if (path == "/metrics") return Respond(connection, MHD_HTTP_OK, pages.metrics());
  if (path != "/healthz" && path != "/readyz") {
    return Respond(connection, MHD_HTTP_NOT_FOUND, "see /metrics, /healthz and /readyz\n");
  }
  return path == "/healthz" || pages.is_ready()
             ? Respond(connection, MHD_HTTP_OK, "ok\n")
             : Respond(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "not ready\n");
}

}  // namespace

StatusOr<std::unique_ptr<MetricsEndpoint>> MetricsEndpoint::Start(const std::string& address,
                                                                  Pages pages) {
  constexpr unsigned kIdleSeconds = 3;
  AB_ASSIGN_OR_RETURN(const ListenAddress parsed,
                      ListenAddress::Parse(address, "--metrics-listen"));
  if (!parsed.socket_path().empty()) return InvalidArgument("--metrics-listen takes HOST:PORT");
  std::unique_ptr<MetricsEndpoint> endpoint(new MetricsEndpoint(std::move(pages)));
  AB_ASSIGN_OR_RETURN(endpoint->socket_, ListenSocket::Bind(parsed, {}));
  AB_RETURN_IF_ERROR(endpoint->socket_->Listen());
  // The library closes the descriptor that it is given.
  const int descriptor = fcntl(endpoint->socket_->descriptor(), F_DUPFD_CLOEXEC, 0);
  endpoint->daemon_ = MHD_start_daemon(
      MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_ITC, 0, nullptr, nullptr, ServePage,
      &endpoint->pages_, MHD_OPTION_LISTEN_SOCKET, descriptor, MHD_OPTION_CONNECTION_LIMIT,
      kMostConnections, MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds, MHD_OPTION_END);
  if (endpoint->daemon_ == nullptr) return SystemError("cannot serve --metrics-listen ", address);
  return endpoint;
}

MetricsEndpoint::~MetricsEndpoint() {
  if (daemon_ != nullptr) MHD_stop_daemon(daemon_);
}

}  // namespace artifact_bloom
