#include "cli/support/client.h"

#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <unistd.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "cli/support/options.h"
#include "platform/file.h"
#include "server/listen_address.h"

namespace artifact_bloom {
namespace {

bool FailsToConnect(grpc::Channel& channel) {
  const auto deadline = std::chrono::system_clock::now() + 1s;
  while (true) {
    const grpc_connectivity_state state = channel.GetState(/*try_to_connect=*/true);
    if (state == GRPC_CHANNEL_TRANSIENT_FAILURE) return true;
    if (state == GRPC_CHANNEL_READY || !channel.WaitForStateChange(state, deadline)) return false;
  }
}

}  // namespace

std::string ThisProcess() {
  std::array<char, 128> host{};
  gethostname(host.data(), host.size() - 1);
  return Cat("process ", getpid(), " on ", ToValidUtf8(host.data()));
}

void Client::Declare(CLI::App& app) {
  for (CLI::Option* option :
       {AddText(app, "--server", "ADDRESS", server_, "HOST:PORT or unix:PATH"),
        AddText(app, "--token", "TOKEN", token_, "A bearer token; the variable keeps it out of ps"),
        app.add_flag("--tls", use_tls_, "Use TLS, and trust the system's authorities"),
        AddText(app, "--tls-ca", "FILE", tls_.authority, "Use TLS, and trust this authority")}) {
    FromEnvironment(option)->group("Connection");
  }
  // No variables for these: the same names give a server its own certificate.
  for (CLI::Option* option :
       {AddText(app, "--tls-cert", "FILE", tls_.certificate,
                "A client certificate, for mutual TLS"),
        AddText(app, "--tls-key", "FILE", tls_.key, "Its key"),
        AddText(app, "--tls-server-name", "NAME", tls_server_name_,
                "The name in the server's certificate"),
        app.add_flag("--insecure", insecure_, "Send the token to another machine without TLS"),
        AddDuration(app, "--timeout", timeout_,
                    "For each read; writes, rebuilds and exports have none")}) {
    option->group("Connection");
  }
}

StatusOr<std::shared_ptr<grpc::ChannelCredentials>> Client::Credentials(bool is_local) const {
  AB_RETURN_IF_ERROR(CheckTlsFiles(tls_));
  if (!use_tls_ && tls_.authority.empty() && tls_.certificate.empty()) {
    if (!token_.empty() && !is_local && !insecure_) {
      return InvalidArgument(
          "the token would cross the network in clear; use --tls, --tls-ca or --insecure");
    }
    return grpc::InsecureChannelCredentials();
  }
  grpc::SslCredentialsOptions options;
  for (const auto& [path, content] : {std::pair(tls_.authority, &options.pem_root_certs),
                                      {tls_.certificate, &options.pem_cert_chain},
                                      {tls_.key, &options.pem_private_key}}) {
    if (path.empty()) continue;
    AB_ASSIGN_OR_RETURN(*content, ReadSmallFile(path, Pipes::kRead));
  }
  return grpc::SslCredentials(options);
}

Status Client::Connect() {
  token_ = std::string(Trim(token_));
  if (!std::ranges::all_of(token_, [](char c) { return absl::ascii_isgraph(c); })) {
    return InvalidArgument("a token must be printable ASCII, without spaces");
  }
  const StatusOr<ListenAddress> address = ListenAddress::Parse(server_, "--server");
  if (server_.starts_with("http") && server_.contains("://")) {
    return InvalidArgument("--server takes HOST:PORT or unix:PATH, not a URL");
  }
  const bool is_local = address.ok() && address->is_local();
  AB_ASSIGN_OR_RETURN(const auto credentials, Credentials(is_local));
  grpc::ChannelArguments arguments;
  if (is_local) arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  if (!tls_server_name_.empty()) arguments.SetSslTargetNameOverride(tls_server_name_);
  // Calls without a deadline still end if the server hangs.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 30'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2000);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  channel_ = grpc::CreateCustomChannel(server_, credentials, arguments);
  // Under load, gRPC 1.51 can take another call's errno for that of a process's first connect.
  if (FailsToConnect(*channel_))
    channel_ = grpc::CreateCustomChannel(server_, credentials, arguments);
  existence_ = v1::ExistenceService::NewStub(channel_);
  catalogs_ = v1::CatalogService::NewStub(channel_);
  return OkStatus();
}

std::unique_ptr<grpc::ClientContext> Client::NewContext() const {
  auto context = std::make_unique<grpc::ClientContext>();
  if (!token_.empty()) context->AddMetadata("authorization", "Bearer " + token_);
  return context;
}

Status Client::Explain(const grpc::Status& status) const {
  if (status.ok()) return OkStatus();
  const auto code = static_cast<absl::StatusCode>(status.error_code());
  if (code == absl::StatusCode::kUnavailable && channel_->GetState(false) != GRPC_CHANNEL_READY) {
    return Unavailable(
        "cannot reach a server at ", server_, " (", status.error_message(),
        "); start one with 'artifact-bloom serve', or check --server and the TLS options");
  }
  if (code == absl::StatusCode::kUnimplemented && status.error_message().empty()) {
    return {code, Cat("the server at ", server_,
                      " does not have this call (UNIMPLEMENTED); upgrade "
                      "it to this program's release, or check that --server is an artifact-bloom")};
  }
  return {code, Cat(status.error_message(), " (", absl::StatusCodeToString(code), ")")};
}

Status Client::Retry(const Retrying& how,
                     const std::function<grpc::Status(grpc::ClientContext&)>& attempt) const {
  const Duration timeout = how.give_up_after.value_or(timeout_);
  std::optional<TimePoint> first_failure;
  for (Backoff backoff(50ms, 1s);; SleepFor(backoff.Next(), {})) {
    const auto context = NewContext();
    if (how.is_quick) context->set_deadline(std::chrono::system_clock::now() + timeout);
    Status status = Explain(attempt(*context));
    // A server that shuts down cancels the calls that it has not begun.
    const bool may_pass = absl::IsUnavailable(status) || absl::IsResourceExhausted(status) ||
                          absl::IsCancelled(status);
    const TimePoint now = Clock::Real().Now();
    first_failure = first_failure.value_or(now);
    if (!may_pass || now - *first_failure >= timeout) return status;
  }
}

StatusOr<v1::BatchExistsResponse> Client::BatchExists(const v1::BatchExistsRequest& request) {
  const auto deadline = std::chrono::system_clock::now() + timeout_;
  Backoff backoff(50ms, 1s);
  while (true) {
    const auto context = NewContext();
    context->set_deadline(deadline);
    v1::BatchExistsResponse response;
    Status status = Explain(existence_->BatchExists(context.get(), request, &response));
    if (status.ok()) return response;
    const Duration pause = backoff.Next();
    if (!absl::IsResourceExhausted(status) || std::chrono::system_clock::now() + pause >= deadline)
      return status;
    SleepFor(pause, {});
  }
}

StatusOr<v1::GetStatusResponse> Client::GetStatus(const std::string& catalog) {
  const auto context = NewContext();
  context->set_deadline(std::chrono::system_clock::now() + timeout_);
  v1::GetStatusRequest request;
  request.set_catalog(catalog);
  v1::GetStatusResponse response;
  AB_RETURN_IF_ERROR(Explain(catalogs_->GetStatus(context.get(), request, &response)));
  return response;
}

StatusOr<v1::CatalogStatus> Client::DescribeCatalog(const std::string& catalog) {
  AB_ASSIGN_OR_RETURN(const v1::GetStatusResponse status, GetStatus(catalog));
  if (status.catalogs().empty()) return Internal("the server did not describe the catalog");
  return status.catalogs(0);
}

StatusOr<std::string> Client::PrepareInput(const std::string& catalog, Input& input) {
  AB_ASSIGN_OR_RETURN(const v1::CatalogStatus status, DescribeCatalog(catalog));
  AB_ASSIGN_OR_RETURN(const Algorithm algorithm, Algorithm::Named(status.algorithm()));
  AB_RETURN_IF_ERROR(input.Prepare(algorithm, KeyNormalizationNamed(status.key_normalization())));
  return input.has_keys() ? status.identity() : "";
}

}  // namespace artifact_bloom
