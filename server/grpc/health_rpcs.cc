#include "server/grpc/health_rpcs.h"

#include <grpc/health/v1/health.grpc.pb.h>

#include <list>

#include "src/util/time.h"

namespace artifact_bloom {

using grpc::health::v1::Health;
using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

// Watch is on a queue, so that a watcher holds no thread.
class HealthRpcs::Service final : public Health::WithAsyncMethod_Watch<Health::Service> {
 public:
  explicit Service(grpc::ServerBuilder& builder)
      : queue_(builder.AddCompletionQueue(/*is_frequently_polled=*/false)) {}

  ~Service() override {
    queue_->Shutdown();
    void* tag = nullptr;
    for (bool ok = false; queue_->Next(&tag, &ok);) {
    }
  }

  grpc::Status Check(grpc::ServerContext* /*context*/, const HealthCheckRequest* request,
                     HealthCheckResponse* response) override {
    response->set_status(StatusFor(*request));
    if (response->status() != HealthCheckResponse::SERVICE_UNKNOWN) return grpc::Status::OK;
    return {grpc::StatusCode::NOT_FOUND, "there is no such service"};
  }

  // Until the server has shut down, and the last watcher is gone.
  void ServeWatchers() {
    AwaitWatcher();
    while (!watchers_.empty()) {
      void* tag = nullptr;
      bool ok = false;
      // A thread that waited in the queue would poll the sockets too.
      if (queue_->AsyncNext(&tag, &ok, gpr_time_0(GPR_CLOCK_MONOTONIC)) ==
          grpc::CompletionQueue::GOT_EVENT) {
        *static_cast<std::optional<bool>*>(tag) = ok;
      } else {
        std::this_thread::sleep_for(50ms);
      }
      if (Watcher& newest = watchers_.back(); !newest.has_arrived && newest.step) {
        newest.has_arrived = *newest.step;
        newest.has_arrived ? AwaitWatcher() : watchers_.pop_back();
      }
      watchers_.remove_if([](const Watcher& watcher) { return watcher.step && watcher.done; });
      for (Watcher& watcher : watchers_) Advance(watcher);
    }
  }

  std::atomic<bool> is_serving = false;
  std::atomic<bool> is_closed = false;

 private:
  struct Watcher {
    grpc::ServerContext context;
    HealthCheckRequest request;
    grpc::ServerAsyncWriter<HealthCheckResponse> writer{&context};
    HealthCheckResponse told;
    bool has_arrived = false;
    bool is_finished = false;
    // These two are the queue's tags, and are set when their operation completes.
    std::optional<bool> step;
    std::optional<bool> done;
  };

  HealthCheckResponse::ServingStatus StatusFor(const HealthCheckRequest& request) const {
    const std::string& name = request.service();
    if (!name.empty() && name != "artifact_bloom.v1.ExistenceService" &&
        name != "artifact_bloom.v1.CatalogService") {
      return HealthCheckResponse::SERVICE_UNKNOWN;
    }
    return is_serving && !is_closed ? HealthCheckResponse::SERVING
                                    : HealthCheckResponse::NOT_SERVING;
  }

  void AwaitWatcher() {
    Watcher& watcher = watchers_.emplace_back();
    watcher.context.AsyncNotifyWhenDone(&watcher.done);
    RequestWatch(&watcher.context, &watcher.request, &watcher.writer, queue_.get(), queue_.get(),
                 &watcher.step);
  }

  void Advance(Watcher& watcher) const {
    if (!watcher.step.value_or(false) || watcher.is_finished) return;
    const bool closes = is_closed;
    if (const auto status = StatusFor(watcher.request); status != watcher.told.status()) {
      watcher.step.reset();
      watcher.told.set_status(status);
      watcher.writer.Write(watcher.told, &watcher.step);
    } else if (closes) {
      watcher.step.reset();
      watcher.is_finished = true;
      watcher.writer.Finish(grpc::Status::OK, &watcher.step);
    }
  }

  const std::unique_ptr<grpc::ServerCompletionQueue> queue_;
  std::list<Watcher> watchers_;
};

HealthRpcs::HealthRpcs(grpc::ServerBuilder& builder)
    : service_(std::make_unique<Service>(builder)) {
  builder.RegisterService(service_.get());
}

HealthRpcs::~HealthRpcs() = default;

void HealthRpcs::Start() {
  thread_ = std::jthread([this] { service_->ServeWatchers(); });
}
void HealthRpcs::SetServing(bool is_serving) { service_->is_serving = is_serving; }
void HealthRpcs::Close() { service_->is_closed = true; }

}  // namespace artifact_bloom
