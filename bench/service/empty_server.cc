#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server_builder.h>

#include "artifact_bloom/v1/existence.grpc.pb.h"
#include "bench/service/peers.h"

namespace artifact_bloom {
namespace {

using AsyncService = v1::ExistenceService::AsyncService;

struct Resumable {
  virtual ~Resumable() = default;
  virtual void Resume() = 0;
};

// Awaits a call, replies, and starts again.
template <typename Request, typename Response, auto Await>
class EmptyCall final : public Resumable {
 public:
  EmptyCall(AsyncService& service, grpc::ServerCompletionQueue& queue)
      : service_(service), queue_(queue) {
    Resume();
  }

  void Resume() override {
    is_awaiting_ = !is_awaiting_;
    if (is_awaiting_) {
      writer_.reset();
      writer_.emplace(&context_.emplace());
      (service_.*Await)(&*context_, &request_, &*writer_, &queue_, &queue_, this);
      return;
    }
    if constexpr (std::same_as<Request, v1::BatchExistsRequest>) {
      response_.mutable_exists()->Resize(
          static_cast<int>(request_.digests().packed().size() / Digest::kSize), false);
    }
    if (writer_) writer_->Finish(response_, grpc::Status::OK, this);
  }

 private:
  AsyncService& service_;
  grpc::ServerCompletionQueue& queue_;
  bool is_awaiting_ = false;
  std::optional<grpc::ServerContext> context_;
  std::optional<grpc::ServerAsyncResponseWriter<Response>> writer_;
  Request request_;
  Response response_;
};

}  // namespace

void RunEmptyServer(const std::string& address) {
  AsyncService service;
  grpc::ServerBuilder builder;
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  builder.AddListeningPort(address, grpc::InsecureServerCredentials()).RegisterService(&service);
  const auto queue = builder.AddCompletionQueue();
  const auto server = builder.BuildAndStart();
  std::vector<std::unique_ptr<Resumable>> calls;
  for (int i = 0; i < 128; ++i) {
    calls.push_back(std::make_unique<
                    EmptyCall<v1::ExistsRequest, v1::ExistsResponse, &AsyncService::RequestExists>>(
        service, *queue));
    calls.push_back(
        std::make_unique<EmptyCall<v1::BatchExistsRequest, v1::BatchExistsResponse,
                                   &AsyncService::RequestBatchExists>>(service, *queue));
  }
  void* tag = nullptr;
  for (bool ok = false; queue->Next(&tag, &ok);) static_cast<Resumable*>(tag)->Resume();
}

}  // namespace artifact_bloom
