#include "tests/harness/server.h"

#include <grpcpp/create_channel.h>

#include <algorithm>
#include <csignal>
#include <stdexcept>

#include "tests/support/samples.h"

namespace artifact_bloom {
namespace {

// An idle client otherwise takes five seconds to answer a server that says goodbye.
// NOLINTNEXTLINE(concurrency-mt-unsafe): before main.
const int kPollsOften = setenv("GRPC_CLIENT_CHANNEL_BACKUP_POLL_INTERVAL_MS", "50", 1);

}  // namespace

Status FromGrpc(const grpc::Status& status) {
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

std::shared_ptr<grpc::Channel> LoopbackChannel(const std::string& address) {
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 100);
  return grpc::CreateCustomChannel(address, grpc::InsecureChannelCredentials(), arguments);
}

v1::Consistency Latest() {
  v1::Consistency consistency;
  consistency.set_latest(true);
  return consistency;
}

v1::Consistency At(uint64_t version, std::optional<CommitId> commit_id) {
  v1::Consistency consistency = AtLeast(version, commit_id);
  consistency.set_at_version(version);
  return consistency;
}

v1::Consistency AtLeast(uint64_t version, std::optional<CommitId> commit_id) {
  v1::Consistency consistency;
  consistency.set_at_least_version(version);
  if (commit_id) consistency.set_commit_id(std::string(AsText(*commit_id)));
  return consistency;
}

std::vector<v1::ImportRequest> ReplaceMessages(const v1::GetBaseResponse& base,
                                               std::span<const Digest> digests) {
  std::vector<v1::ImportRequest> messages(3);
  v1::ImportHeader& header = *messages[0].mutable_header();
  header.set_mode(v1::IMPORT_MODE_REPLACE);
  header.set_force(true);
  header.set_base_version(base.catalog_version());
  header.set_base_commit_id(base.commit_id());
  header.set_base_repeat_count(base.repeat_count());
  messages[1].mutable_digests()->set_packed(std::string(AsPacked(digests)));
  messages[2].mutable_commit()->set_digest_count(digests.size());
  return messages;
}

std::unique_ptr<grpc::ClientContext> Api::NewContext() const {
  auto context = std::make_unique<grpc::ClientContext>();
  context->set_deadline(std::chrono::system_clock::now() + deadline);
  if (!token.empty()) context->AddMetadata("authorization", "Bearer " + token);
  return context;
}

StatusOr<Answers> Api::Ask(std::span<const Digest> digests,
                           const v1::Consistency& consistency) const {
  v1::BatchExistsRequest request;
  request.mutable_digests()->set_packed(std::string(AsPacked(digests)));
  *request.mutable_consistency() = consistency;
  AB_ASSIGN_OR_RETURN(const v1::BatchExistsResponse response, Ask(std::move(request)));
  return Answers{RevisionOf(response), {response.exists().begin(), response.exists().end()}};
}

StatusOr<v1::BatchExistsResponse> Api::Ask(v1::BatchExistsRequest request) const {
  return Call(&v1::ExistenceService::Stub::BatchExists, std::move(request));
}

StatusOr<v1::ExistsResponse> Api::Ask(v1::ExistsRequest request) const {
  return Call(&v1::ExistenceService::Stub::Exists, std::move(request));
}

size_t Api::CountPresent(std::span<const Digest> digests,
                         const v1::Consistency& consistency) const {
  return std::ranges::count(Ask(digests, consistency).value().exists, 1);
}

StatusOr<Revision> Api::Update(std::span<const Digest> add, std::span<const Digest> remove) const {
  v1::UpdateRequest request;
  request.mutable_add()->set_packed(std::string(AsPacked(add)));
  request.mutable_remove()->set_packed(std::string(AsPacked(remove)));
  AB_ASSIGN_OR_RETURN(const v1::UpdateResponse response, Update(std::move(request)));
  return RevisionOf(response);
}

StatusOr<v1::UpdateResponse> Api::Update(v1::UpdateRequest request) const {
  return Call(&v1::CatalogService::Stub::Update, std::move(request));
}

StatusOr<v1::ImportResponse> Api::Import(const std::vector<v1::ImportRequest>& messages) const {
  const auto context = NewContext();
  const auto stub = v1::CatalogService::NewStub(channel);
  v1::ImportResponse response;
  const auto stream = stub->Import(context.get(), &response);
  for (const v1::ImportRequest& message : messages) stream->Write(message);
  stream->WritesDone();
  AB_RETURN_IF_ERROR(FromGrpc(stream->Finish()));
  return response;
}

StatusOr<v1::CatalogStatus> Api::GetStatus() const {
  v1::GetStatusRequest request;
  AB_ASSIGN_OR_RETURN(const auto response, Call(&v1::CatalogService::Stub::GetStatus, request));
  return response.catalogs(0);
}

Status Api::Rebuild() const {
  v1::RebuildRequest request;
  return Call(&v1::CatalogService::Stub::Rebuild, request).status();
}

Server::Server(Strings options, Launch launch, std::string program)
    : options_(std::move(options)), launch_(std::move(launch)), program_(std::move(program)) {
  Start();
}

void Server::Start() {
  process_ = std::make_unique<Process>(
      Strings{program_, "serve", "--listen", address(), "--metrics-listen", metrics_address()} +
          options_,
      launch_);
  Eventually([&] { return log().contains("listens on") || !process_->IsRunning(); });
  if (!process_->IsRunning()) throw std::runtime_error("the server did not start: " + log());
  // A first connect can fail without cause, and after a restart the channel may be out of date.
  if (api_.channel->GetState(false) == GRPC_CHANNEL_IDLE) {
    api_.channel->WaitForConnected(std::chrono::system_clock::now() + 3s);
  } else {
    Eventually([&] { return !absl::IsUnavailable(api_.GetStatus().status()); }, 5s);
  }
}

void Server::Stop() {
  const Outcome outcome = process_->Stop(SIGTERM);
  if (outcome.exit_code != 0)
    throw std::runtime_error(Cat("the server exited with ", outcome.exit_code, ": ", outcome.err));
}

void Server::AwaitFilter(const std::string& catalog) const {
  if (!Eventually([&] { return Metric("filter_in_use", catalog) == 1; })) {
    throw std::runtime_error("no filter came into use: " + log());
  }
}

double Server::Metric(std::string_view name, std::string_view catalog) const {
  const std::string page = Get("/metrics").body;
  const std::string start = Cat("\nartifact_bloom_", name,
                                catalog.empty() ? "" : Cat("{catalog=\"", catalog, "\"}"), " ");
  const size_t place = page.find(start);
  return place == std::string::npos ? -1 : std::stod(page.substr(place + start.size(), 40));
}

Outcome Server::Cli(const Strings& arguments, const std::string& input) const {
  return Execute(Strings{kProgram} + arguments + Strings{"--server", address()}, {.input = input});
}

}  // namespace artifact_bloom
