#include "server/grpc/front_end.h"

#include <absl/synchronization/mutex.h>
#include <grpc/grpc.h>
#include <grpcpp/resource_quota.h>

#include <algorithm>
#include <future>

#include "server/grpc/catalog_rpcs.h"
#include "server/grpc/decoding.h"
#include "server/grpc/existence_rpcs.h"
#include "server/grpc/history_rpcs.h"
#include "server/grpc/message_rpcs.h"
#include "server/grpc/reflection_rpc.h"
#include "server/grpc/sync_rpc.h"

namespace artifact_bloom {
namespace {

void Configure(grpc::ServerBuilder& builder, const ServerOptions& options) {
  // Debian's Abseil is built to record every lock that gRPC takes.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  builder.SetMaxReceiveMessageSize(kMaxMessageBytes);
  // Decode inflates messages, within the limit.
  builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
  // Otherwise the windows grow to many megabytes, which each call may send before it is admitted.
  builder.AddChannelArgument(GRPC_ARG_HTTP2_BDP_PROBE, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 256 << 10);
  // The defaults drop clients that ping often.
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PING_STRIKES, 0);
  builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 120'000);
  // A socket that never speaks gives its place back.
  builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 20'000);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  // This bounds what is still on its way in.
  const uint64_t buffer_bytes =
      std::max<uint64_t>(options.core.service.max_request_bytes, 16 * kMaxMessageBytes);
  grpc::ResourceQuota quota;
  builder.SetResourceQuota(quota.Resize(buffer_bytes));
}

Acceptor::HandOver HandOverTo(grpc::ServerBuilder& builder,
                              const std::shared_ptr<grpc::ServerCredentials>& credentials) {
  using grpc::experimental::ExternalConnectionAcceptor;
  const std::shared_ptr<ExternalConnectionAcceptor> grpc =
      builder.experimental().AddExternalConnectionAcceptor(
          grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, credentials);
  return [grpc](int listener, int client) {
    ExternalConnectionAcceptor::NewConnectionParameters connection{listener, client};
    grpc->HandleNewConnection(&connection);
  };
}

}  // namespace

GrpcFrontEnd::GrpcFrontEnd(const ServerOptions& options, Parts parts, Services& services,
                           const Gatekeeper& gatekeeper)
    : services_(services),
      acceptor_(std::move(parts.socket), parts.descriptor_limit,
                HandOverTo(builder_, parts.credentials)),
      dispatcher_(builder_, options.ThreadCount(), gatekeeper, services.budget()) {
  Configure(builder_, options);
  AddExistenceRpcs(dispatcher_, services.existence());
  AddCatalogRpcs(dispatcher_, services.catalogs(), services.writes(), gate_,
                 options.import_idle_timeout);
  AddHistoryRpcs(dispatcher_, services.history());
  AddSyncRpc(dispatcher_, services.feeds());
  AddMessageRpcs(dispatcher_, services, gate_);
  AddReflectionRpc(dispatcher_);
  dispatcher_.Register(builder_);
}

Status GrpcFrontEnd::Start() {
  server_ = builder_.BuildAndStart();
  if (server_ == nullptr)
    return FailedPrecondition("cannot start the gRPC server; see --log-level debug");
  dispatcher_.Start();
  health_.SetServing(services_.registry().CanAnswer());
  Status started = acceptor_.Start();
  if (!started.ok()) Drain(0s);
  return started;
}

void GrpcFrontEnd::Maintain() {
  health_.SetServing(services_.registry().CanAnswer());
  gate_.StopCountingSlowSenders();
}

void GrpcFrontEnd::Drain(Duration timeout) {
  acceptor_.Stop();
  health_.Close();
  services_.history().Close();
  auto shutdown = std::async(
      std::launch::async, [&] { server_->Shutdown(std::chrono::system_clock::now() + timeout); });
  // gRPC waits for each client to answer its goodbye, which an idle one does only after seconds.
  // A moment without calls lets the last replies leave.
  constexpr Duration kQuietMoment = 100ms;
  bool was_quiet = false;
  while (shutdown.wait_for(kQuietMoment) != std::future_status::ready) {
    const bool is_quiet = !dispatcher_.has_calls_in_progress();
    if (std::exchange(was_quiet, is_quiet) && is_quiet)
      grpc_server_cancel_all_calls(server_->c_server());
    gate_.StopCountingSlowSenders();
    // Shutdown also waits for calls that were cancelled, and a rebuild's ends only with the scan.
    timeout -= kQuietMoment;
    if (timeout < 0s) services_.registry().Stop();
  }
  services_.registry().Stop();
  dispatcher_.Join();
}

}  // namespace artifact_bloom
