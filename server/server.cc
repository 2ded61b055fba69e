#include "server/server.h"

#include <malloc.h>

#include <algorithm>

#include "platform/limits.h"
#include "server/backend.h"
#include "server/grpc/front_end.h"
#include "server/http/front_end.h"
#include "server/metrics/endpoint.h"
#include "server/metrics/render.h"
#include "server/redis/front_end.h"
#include "server/tls_keeper.h"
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
  uint64_t store_connections = 0;
  for (const auto& [catalog, feed] : options.feeds) store_connections += feed.store.connections;
  const uint64_t kept = kForOwnFiles + MetricsEndpoint::kMostConnections +
                        (2 * options.confirm_concurrency) + (4 * store_connections) +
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

void ReloadFeeds(const FeedReloader& reload_feeds, Backend& backend) {
  const std::optional<StatusOr<FeedsByCatalog>> feeds = reload_feeds();
  if (!feeds) return;
  if (const Status set = feeds->ok() ? backend.SetFeeds(**feeds) : feeds->status(); !set.ok())
    return LogWarning("keeping the feeds as they were: ", set);
  LogInfo("read the configuration again; it has ", (*feeds)->size(), " feeds");
}

// Keeps the front ends, the tokens, the certificates and the feeds current. `http` may be null.
void Maintain(GrpcFrontEnd& grpc, HttpFrontEnd* http, TokenFile& tokens, TlsKeeper& tls,
              const std::function<void()>& reload_feeds, const std::stop_token& stop) {
  std::map<std::string_view, Status> last_reloads;
  uint64_t turns = 0;
  const auto note = [&](std::string_view what, const Status& reload) {
    if (std::exchange(last_reloads[what], reload) != reload && !reload.ok())
      LogWarning("keeping the ", what, " as they were: ", reload);
  };
  do {
    grpc.Maintain();
    // The allocator keeps what large imports and scans have freed, unless it is told otherwise.
    constexpr uint64_t kTurnsBetweenTrims = 20;
    if (++turns % kTurnsBetweenTrims == 0) malloc_trim(0);
    reload_feeds();
    note("tokens", tokens.Reload());
    note("certificates", tls.Reload());
    if (http != nullptr) note("HTTP certificates", http->UseCertificates(tls.pem()));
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
                                      {"--max-lease-life", options.core.service.max_lease_life},
                                      {"--client-timeout", options.client_timeout},
                                      {"--import-idle-timeout", options.import_idle_timeout}}) {
    if (timeout < 1ms) return InvalidArgument(name, " must be at least 1ms");
  }
  if (options.rate_limit != 0 && options.tokens_file.empty()) {
    return InvalidArgument("--rate-limit counts for each token, so it needs --tokens-file");
  }
  if (!options.feeds.empty() && options.core.service.read_only)
    return InvalidArgument("--sync writes, so it cannot go with --read-only");
  if (options.http_listen != "off")
    AB_RETURN_IF_ERROR(CheckListenAddress(options.http_listen, "--http-listen", options));
  if (options.redis_listen != "off")
    AB_RETURN_IF_ERROR(CheckListenAddress(options.redis_listen, "--redis-listen", options));
  return CheckListenAddress(options.listen, "--listen", options);
}

Status RunServer(const ServerOptions& options, const FeedReloader& reload_feeds,
                 const std::stop_token& stop) {
  // By default these two grow with the largest block that was freed, to 32 and 64 MiB for each
  // thread's arena. The largest batch of digests stays below them.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);  // NOLINT(concurrency-mt-unsafe)
  mallopt(M_TRIM_THRESHOLD, 4 << 20);  // NOLINT(concurrency-mt-unsafe)
  const int descriptor_limit = DescriptorsForClients(options);
  AB_ASSIGN_OR_RETURN(const std::unique_ptr<TlsKeeper> tls, TlsKeeper::Open(options.tls));
  GrpcFrontEnd::Parts parts{.descriptor_limit = descriptor_limit};
  AB_ASSIGN_OR_RETURN(parts.socket, BindFrontEnd(options.listen, "--listen", options));
  std::unique_ptr<ListenSocket> http_socket;
  if (options.http_listen != "off") {
    AB_ASSIGN_OR_RETURN(http_socket, BindFrontEnd(options.http_listen, "--http-listen", options));
  }
  std::unique_ptr<ListenSocket> redis_socket;
  if (options.redis_listen != "off") {
    AB_ASSIGN_OR_RETURN(redis_socket,
                        BindFrontEnd(options.redis_listen, "--redis-listen", options));
  }
  parts.credentials = tls->GrpcCredentials();
  Gatekeeper gatekeeper(options.rate_limit, Clock::Real());
  TokenFile tokens(options.tokens_file, gatekeeper);
  AB_RETURN_IF_ERROR(tokens.Reload());

  AB_ASSIGN_OR_RETURN(const std::unique_ptr<Backend> backend, Backend::Start(options));
  GrpcFrontEnd grpc(options, std::move(parts), backend->services(), gatekeeper);
  std::unique_ptr<MetricsEndpoint> metrics;
  if (options.metrics_listen != "off") {
    AB_ASSIGN_OR_RETURN(
        metrics, MetricsEndpoint::Start(options.metrics_listen,
                                        {[&] {
                                           return RenderMetrics(
                                               backend->services(), backend->primary(), gatekeeper,
                                               tls->expiry(), options.metrics_max_catalogs);
                                         },
                                         [&] { return grpc.IsReady(); }}));
  }
  std::unique_ptr<HttpFrontEnd> http;
  if (http_socket != nullptr) {
    http = std::make_unique<HttpFrontEnd>(options, std::move(http_socket), descriptor_limit,
                                          backend->services(), gatekeeper);
    AB_RETURN_IF_ERROR(http->Start(tls->pem()));
  }
  std::unique_ptr<RedisFrontEnd> redis;
  if (redis_socket != nullptr) {
    redis = std::make_unique<RedisFrontEnd>(options, std::move(redis_socket), descriptor_limit,
                                            backend->services(), gatekeeper, *tls);
    AB_RETURN_IF_ERROR(redis->Start());
  }
  AB_RETURN_IF_ERROR(grpc.Start());
  LogInfo("artifact-bloom ", kProgramVersion, " listens on ", grpc.address(),
          http == nullptr ? "" : Cat(", HTTP on ", http->url()),
          redis == nullptr ? "" : Cat(", Redis on ", redis->address()),
          metrics == nullptr ? "" : Cat(", metrics on http://", metrics->address(), "/metrics"));

  Maintain(grpc, http.get(), tokens, *tls, [&] { ReloadFeeds(reload_feeds, *backend); }, stop);
  LogInfo("draining");
  // gRPC last, since its drain ends by stopping the services.
  const TimePoint drained_by = Clock::Real().Now() + options.drain_timeout;
  const auto time_left = [&] { return std::max<Duration>(drained_by - Clock::Real().Now(), 0s); };
  if (redis != nullptr) redis->BeginDrain();
  if (http != nullptr) http->Drain(time_left());
  if (redis != nullptr) redis->FinishDrain(time_left());
  grpc.Drain(time_left());
  return OkStatus();
}

}  // namespace artifact_bloom
