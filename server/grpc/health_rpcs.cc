#include "server/grpc/health_rpcs.h"

#include <grpc/health/v1/health.pb.h>

namespace artifact_bloom {

using grpc::health::v1::HealthCheckRequest;
using grpc::health::v1::HealthCheckResponse;

// One call of Watch.
class HealthRpcs::Watcher : public std::enable_shared_from_this<Watcher> {
 public:
  Watcher(const HealthRpcs& health, std::shared_ptr<StreamCall> call)
      : health_(health), call_(std::move(call)) {}

  void Start() {
    constexpr Duration kRequestTimeout = 10s;
    call_->Read(
        request_, kRequestTimeout, [self = shared_from_this()](const StatusOr<bool>& has_request) {
          has_request.value_or(false) ? self->Refresh() : self->call_->Finish(has_request.status());
        });
  }

 private:
  void Refresh() {
    constexpr Duration kInterval = 100ms;
    const bool ends = health_.is_closed_ || call_->limits().stop.stop_requested();
    const auto status =
        static_cast<HealthCheckResponse::ServingStatus>(health_.StatusFor(request_.service()));
    if (status != told_.status()) {
      told_.set_status(status);
      call_->Write(told_, [self = shared_from_this()](bool /*is_open*/) { self->Refresh(); });
    } else if (ends) {
      call_->Finish(OkStatus());
    } else {
      call_->Pause(kInterval, [self = shared_from_this()] { self->Refresh(); });
    }
  }

  const HealthRpcs& health_;
  const std::shared_ptr<StreamCall> call_;
  HealthCheckRequest request_;
  HealthCheckResponse told_;
};

HealthRpcs::HealthRpcs(Dispatcher& dispatcher) {
  const std::string service = "grpc.health.v1.Health";
  dispatcher.AddUnary(service, "Check", [this](UnaryCall& call) {
    HealthCheckRequest request;
    if (const Status read = call.ReadRequest(request); !read.ok()) return call.Fail(read);
    HealthCheckResponse response;
    response.set_status(
        static_cast<HealthCheckResponse::ServingStatus>(StatusFor(request.service())));
    response.status() == HealthCheckResponse::SERVICE_UNKNOWN
        ? call.Fail(NotFound("there is no such service"))
        : call.Reply(response);
  });
  dispatcher.AddStream(service, "Watch", [this](const std::shared_ptr<StreamCall>& call) {
    std::make_shared<Watcher>(*this, call)->Start();
  });
}

int HealthRpcs::StatusFor(const std::string& service) const {
  if (!service.empty() && service != "artifact_bloom.v1.ExistenceService" &&
      service != "artifact_bloom.v1.CatalogService") {
    return HealthCheckResponse::SERVICE_UNKNOWN;
  }
  return is_serving_ && !is_closed_ ? HealthCheckResponse::SERVING
                                    : HealthCheckResponse::NOT_SERVING;
}

}  // namespace artifact_bloom
