#include "server/server.h"

#include <absl/synchronization/mutex.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/resource_quota.h>
#include <grpcpp/server.h>
#include <sys/stat.h>

#include <algorithm>

#include "server/backend.h"
#include "server/grpc/catalog_rpcs.h"
#include "server/grpc/existence_rpcs.h"
#include "server/grpc/health_rpcs.h"
#include "server/listen_address.h"
#include "server/metrics/endpoint.h"
#include "server/metrics/render.h"
#include "server/version.h"
#include "src/util/log.h"

namespace artifact_bloom {
namespace {

void ConfigureGrpc(grpc::ServerBuilder& builder) {
  // Debian's Abseil is built to record every lock that gRPC takes.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  builder.SetMaxReceiveMessageSize(16 << 20);
  // With SO_REUSEPORT, two servers would silently share a port.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  // The defaults drop clients that ping often.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 120'000);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  grpc::ResourceQuota quota;
  builder.SetResourceQuota(quota.Resize(size_t{1} << 30).SetMaxThreads(256));
}

// Keeps the health service and the tokens current.
void Tend(HealthRpcs& health, const Registry& registry, AccessControl& access,
          const std::stop_token& stop) {
  Status last_reload;

  do {
    health.SetServing(registry.CanAnswer());
    const Status reload = access.Reload();
    if (std::exchange(last_reload, reload) != reload && !reload.ok()) {
      LogWarning("keeping the tokens as they were: ", reload);
    }
  } while (SleepFor(250ms, stop));
}

}  // namespace

Status CheckServerOptions(const ServerOptions& options) {
  FilterSpec spec = options.coordinator.filter;
  spec.expected_items = std::max<uint64_t>(spec.expected_items, 1);
  AB_RETURN_IF_ERROR(CheckSpec(spec));
  if (options.coordinator.poll_interval < 1ms ||
      options.coordinator.max_staleness <= options.coordinator.poll_interval) {
    return InvalidArgument("--poll-interval must be at least 1ms, and less than --max-staleness");
  }
  if (options.pool.timeout < 1ms) return InvalidArgument("--database-timeout must be at least 1ms");
  if (options.rate_limit != 0 && options.tokens_file.empty()) {
    return InvalidArgument("--rate-limit counts for each token, so it needs --tokens-file");
  }
  AB_ASSIGN_OR_RETURN(const ListenAddress address,
                      ListenAddress::Parse(options.listen, "--listen"));
  const bool knows_clients = !options.tokens_file.empty() || !options.tls.authority.empty();
  if (!address.is_local() && !options.insecure &&
      (options.tls.certificate.empty() || !knows_clients)) {
    return InvalidArgument(
        "other machines can reach ", options.listen,
        ", so it needs TLS (--tls-cert, "
        "--tls-key) and either --tokens-file or --tls-client-ca; or pass --insecure");
  }
  return OkStatus();
}

Status RunServer(const ServerOptions& options, const std::stop_token& stop) {
  AB_ASSIGN_OR_RETURN(const ListenAddress address,
                      ListenAddress::Parse(options.listen, "--listen"));
  AB_RETURN_IF_ERROR(address.CheckFree());
  AB_ASSIGN_OR_RETURN(const auto credentials, ServerCredentialsFor(options.tls));
  AccessControl access(options.tokens_file, options.rate_limit);
  AB_RETURN_IF_ERROR(access.Reload());
  AB_ASSIGN_OR_RETURN(const std::unique_ptr<Backend> backend, Backend::Start(options));
  Registry& registry = backend->registry();

  std::atomic<bool> is_listening = false;
  std::unique_ptr<HttpEndpoint> http;
  if (options.metrics_listen != "off") {
    AB_ASSIGN_OR_RETURN(
        http, HttpEndpoint::Start(
                  options.metrics_listen,
                  {[&] { return RenderMetrics(registry, backend->service(), backend->primary()); },
                   [&] { return is_listening && registry.CanAnswer(); }}));
  }

  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  ConfigureGrpc(builder);
  int port = 0;
  builder.AddListeningPort(address.WithPort(address.port()), credentials, &port);
  const auto catalog_rpcs =
      MakeCatalogRpcs(registry, backend->source(), backend->primary(), access);
  builder.RegisterService(catalog_rpcs.get());
  const size_t threads =
      options.threads != 0 ? options.threads : std::clamp<size_t>(AvailableCores() / 2, 1, 8);
  ExistenceRpcs existence_rpcs(builder, threads, backend->service(), access);
  HealthRpcs health(builder);
  health.SetServing(registry.CanAnswer());
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (server == nullptr) {
    return FailedPrecondition("cannot listen on ", options.listen,
                              "; choose another with --listen");
  }
  existence_rpcs.Start();
  health.Start();
  if (options.socket_mode && !address.socket_path().empty()) {
    chmod(address.socket_path().c_str(), *options.socket_mode);
  }
  is_listening = true;
  LogInfo("artifact-bloom ", kProgramVersion, " listens on ", address.WithPort(port),
          http == nullptr ? "" : Cat(", metrics on http://", http->address(), "/metrics"));

  Tend(health, registry, access, stop);
  LogInfo("draining");
  is_listening = false;
  health.Close();
  server->Shutdown(std::chrono::system_clock::now() + options.drain_timeout);
  existence_rpcs.Join();
  health.Join();
  return OkStatus();
}

}  // namespace artifact_bloom
