#include "server/grpc/cancel_watch.h"

#include "server/grpc/wire.h"

namespace artifact_bloom {

CancelWatch::CancelWatch()
    : thread_([this](const std::stop_token& stop) {
        while (SleepFor(50ms, stop)) {
          const std::lock_guard lock(mutex_);
          for (const Watched& call : watched_) {
            if (call.context->IsCancelled()) call.stop.request_stop();
          }
        }
      }) {}

std::shared_ptr<const CallLimits> CancelWatch::Watch(const grpc::ServerContext& context) {
  const std::lock_guard lock(mutex_);
  const auto call = watched_.insert(watched_.end(), {&context});
  call->limits = {DeadlineOf(context), call->stop.get_token()};
  return {&call->limits, [this, call](const CallLimits* /*limits*/) {
            const std::lock_guard erasing(mutex_);
            watched_.erase(call);
          }};
}

}  // namespace artifact_bloom
