#include "server/server.h"

#include <algorithm>

#include "platform/limits.h"
#include "server/backend.h"
#include "server/grpc/front_end.h"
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
                        (options.pool.max_connections * (1 + options.replicas.size()));
  return static_cast<int>(limit - std::min(kept, limit / 2));
}

// Keeps the front end and the tokens current.
void Tend(GrpcFrontEnd& grpc, TokenFile& tokens, const std::stop_token& stop) {
  Status last_reload;
  do {
    grpc.Tend();
    const Status reload = tokens.Reload();
    if (std::exchange(last_reload, reload) != reload && !reload.ok()) {
      LogWarning("keeping the tokens as they were: ", reload);
    }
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
                                      {"--write-timeout", options.core.service.write_timeout},
                                      {"--import-idle-timeout", options.import_idle_timeout}}) {
    if (timeout < 1ms) return InvalidArgument(name, " must be at least 1ms");
  }
  if (options.rate_limit != 0 && options.tokens_file.empty()) {
    return InvalidArgument("--rate-limit counts for each token, so it needs --tokens-file");
  }
  AB_ASSIGN_OR_RETURN(const ListenAddress address,
                      ListenAddress::Parse(options.listen, "--listen"));
  const bool knows_clients = !options.tokens_file.empty() || !options.tls.authority.empty();
  if (!address.is_local() && !options.insecure &&
      (options.tls.certificate.empty() || !knows_clients)) {
    return InvalidArgument("other machines can reach ", options.listen,
                           ", so it needs TLS (--tls-cert, --tls-key) and either --tokens-file or "
                           "--tls-client-ca; or pass --insecure");
  }
  return OkStatus();
}

Status RunServer(const ServerOptions& options, const std::stop_token& stop) {
  GrpcFrontEnd::Parts parts{.descriptor_limit = DescriptorsForClients(options)};
  AB_ASSIGN_OR_RETURN(const ListenAddress address,
                      ListenAddress::Parse(options.listen, "--listen"));
  AB_ASSIGN_OR_RETURN(parts.socket,
                      ListenSocket::Bind(address, {options.socket_mode, /*is_dual_stack=*/true}));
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
  AB_RETURN_IF_ERROR(grpc.Start());
  LogInfo("artifact-bloom ", kProgramVersion, " listens on ", grpc.address(),
          metrics == nullptr ? "" : Cat(", metrics on http://", metrics->address(), "/metrics"));

  Tend(grpc, tokens, stop);
  LogInfo("draining");
  grpc.Drain(options.drain_timeout);
  return OkStatus();
}

}  // namespace artifact_bloom
