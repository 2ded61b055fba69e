#include "server/server.h"

#include <algorithm>

#include "platform/limits.h"
#include "server/backend.h"
#include "server/grpc/front_end.h"
#include "server/http/front_end.h"
#include "server/metrics/endpoint.h"
#include "server/metrics/render.h"
#include "server/token_file.h"
#include "server/version.h"
#include "src/util/log.h"

namespace artifact_bloom {
namespace {

// Raises the limit on open files, and returns how many of them clients may reach up to.
int DescriptorsForClients(const ServerOptions& options) {
  constexpr uint64_t kWanted = 16'384;
  constexpr uint64_t kForOwnFiles = 64;
  const uint64_t limit =
      std::min<uint64_t>(RaiseFileLimit(kWanted), std::numeric_limits<int>::max());
  const uint64_t kept = kForOwnFiles + MetricsEndpoint::kMostConnections +
                        (2 * options.confirm_concurrency) +
                        (4 * options.sync_connections * options.syncs.size()) +
                        (options.pool.max_connections * (1 + options.replicas.size()));
  return static_cast<int>(limit - std::min(kept, limit / 2));
}

Status CheckListenAddress(const std::string& text, const char* option,
                          const ServerOptions& options) {
  AB_ASSIGN_OR_RETURN(const ListenAddress address, ListenAddress::Parse(text, option));
  const bool is_secured = !options.tls.certificate.empty() && options.knows_clients();
  if (address.is_local() || is_secured || options.insecure) return OkStatus();
  return InvalidArgument("other machines can reach ", text,
                         ", so it needs TLS (--tls-cert, --tls-key) and either --tokens-file or "
                         "--tls-client-ca; or pass --insecure");
}

StatusOr<std::unique_ptr<ListenSocket>> BindFrontEnd(const std::string& text, const char* option,
                                                     const ServerOptions& options) {
  AB_ASSIGN_OR_RETURN(const ListenAddress address, ListenAddress::Parse(text, option));
  return ListenSocket::Bind(address, {options.socket_mode, /*is_dual_stack=*/true});
}

// Keeps the front ends and the tokens current. `http` may be null.
void Tend(GrpcFrontEnd& grpc, HttpFrontEnd* http, TokenFile& tokens, const std::stop_token& stop) {
  std::map<std::string_view, Status> last_reloads;
  const auto note = [&](std::string_view what, const Status& reload) {
    if (std::exchange(last_reloads[what], reload) != reload && !reload.ok())
      LogWarning("keeping the ", what, " as they were: ", reload);
  };
  do {
    grpc.Tend();
    note("tokens", tokens.Reload());
    if (http != nullptr) note("certificates", http->ReloadCertificates());
  } while (SleepFor(250ms, stop));
}

}  // namespace

Status CheckServerOptions(const ServerOptions& options) {
  const ServingOptions& serving = options.core.serving;
  FilterSpec spec = serving.filter;
  spec.expected_items = std::max<uint64_t>(spec.expected_items, 1);
  AB_RETURN_IF_ERROR(CheckSpec(spec));
  if (serving.poll_interval < 1ms || serving.max_staleness <= serving.poll_interval) {
    return InvalidArgument("--poll-interval must be at least 1ms, and less than --max-staleness");
  }
  for (const auto& [name, timeout] : {std::pair("--database-timeout", options.pool.timeout),
                                      {"--sync-interval", options.core.feeds.sync_interval},
                                      {"--write-timeout", options.core.service.write_timeout},
                                      {"--import-idle-timeout", options.import_idle_timeout}}) {
    if (timeout < 1ms) return InvalidArgument(name, " must be at least 1ms");
  }
  if (options.rate_limit != 0 && options.tokens_file.empty()) {
    return InvalidArgument("--rate-limit counts for each token, so it needs --tokens-file");
  }
  if (!options.syncs.empty() && options.core.service.read_only)
    return InvalidArgument("--sync writes, so it cannot go with --read-only");
  if (options.http_listen != "off")
    AB_RETURN_IF_ERROR(CheckListenAddress(options.http_listen, "--http-listen", options));
  return CheckListenAddress(options.listen, "--listen", options);
}

Status RunServer(const ServerOptions& options, const std::stop_token& stop) {
  const int descriptor_limit = DescriptorsForClients(options);
  GrpcFrontEnd::Parts parts{.descriptor_limit = descriptor_limit};
  AB_ASSIGN_OR_RETURN(parts.socket, BindFrontEnd(options.listen, "--listen", options));
  std::unique_ptr<ListenSocket> http_socket;
  if (options.http_listen != "off") {
    AB_ASSIGN_OR_RETURN(http_socket, BindFrontEnd(options.http_listen, "--http-listen", options));
  }
  AB_ASSIGN_OR_RETURN(parts.credentials, ServerCredentialsFor(options.tls));
  Gatekeeper gatekeeper(options.rate_limit, Clock::Real());
  TokenFile tokens(options.tokens_file, gatekeeper);
  AB_RETURN_IF_ERROR(tokens.Reload());

  AB_ASSIGN_OR_RETURN(const std::unique_ptr<Backend> backend, Backend::Start(options));
  GrpcFrontEnd grpc(options, std::move(parts), backend->services(), gatekeeper);
  std::unique_ptr<MetricsEndpoint> metrics;
  if (options.metrics_listen != "off") {
    AB_ASSIGN_OR_RETURN(metrics,
                        MetricsEndpoint::Start(
                            options.metrics_listen,
                            {[&] { return RenderMetrics(backend->services(), backend->primary()); },
                             [&] { return grpc.IsReady(); }}));
  }
  std::unique_ptr<HttpFrontEnd> http;
  if (http_socket != nullptr) {
    http = std::make_unique<HttpFrontEnd>(options, std::move(http_socket), descriptor_limit,
                                          backend->services(), gatekeeper);
    AB_RETURN_IF_ERROR(http->Start());
  }
  AB_RETURN_IF_ERROR(grpc.Start());
  LogInfo("artifact-bloom ", kProgramVersion, " listens on ", grpc.address(),
          http == nullptr ? "" : Cat(", HTTP on ", http->url()),
          metrics == nullptr ? "" : Cat(", metrics on http://", metrics->address(), "/metrics"));

  Tend(grpc, http.get(), tokens, stop);
  LogInfo("draining");
  // gRPC last, since its drain ends by stopping the services.
  const TimePoint drained_by = Clock::Real().Now() + options.drain_timeout;
  if (http != nullptr) http->Drain(options.drain_timeout);
  grpc.Drain(std::max<Duration>(drained_by - Clock::Real().Now(), 0s));
  return OkStatus();
}

}  // namespace artifact_bloom
