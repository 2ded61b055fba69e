#include "server/grpc/existence_rpcs.h"

#include <atomic>
#include <thread>

#include "artifact_bloom/v1/existence.grpc.pb.h"
#include "server/grpc/wire.h"

namespace artifact_bloom {
namespace {

// What a completion queue hands back.
struct Event {
  void (*handle)(void* call, bool ok);
  void* call;
};

}  // namespace

// Raw, so that a message that does not parse can be told why.
class ExistenceRpcs::RawService final
    : public v1::ExistenceService::WithRawMethod_Exists<
          v1::ExistenceService::WithRawMethod_BatchExists<v1::ExistenceService::Service>> {};

struct ExistenceRpcs::Queue {
  void Drain() const {
    void* tag = nullptr;
    for (bool ok = false; events->Next(&tag, &ok);) {
      const Event event = *static_cast<Event*>(tag);
      event.handle(event.call, ok);
    }
  }

  std::unique_ptr<grpc::ServerCompletionQueue> events;
  std::atomic<size_t> calls = 0;
  std::jthread thread;
};

// Deletes itself. Its events all come on its queue's thread; only Reply runs on others.
template <typename Request, typename Response>
class ExistenceRpcs::Call {
 public:
  static void Await(ExistenceRpcs& rpcs, Queue& queue) {
    ++queue.calls;
    auto* call = new Call(rpcs, queue);
    call->context_.AsyncNotifyWhenDone(&call->done_);
    grpc::ServerCompletionQueue* events = queue.events.get();
    if constexpr (std::same_as<Request, v1::ExistsRequest>) {
      rpcs.raw_service_->RequestExists(&call->context_, &call->request_, &call->writer_, events,
                                       events, &call->arrived_);
    } else {
      rpcs.raw_service_->RequestBatchExists(&call->context_, &call->request_, &call->writer_,
                                            events, events, &call->arrived_);
    }
  }

 private:
  Call(ExistenceRpcs& rpcs, Queue& queue) : rpcs_(rpcs), queue_(queue) {}

  void OnArrived(bool ok) {
    if (!ok) return Delete();  // The server is shutting down, and no other event will come.
    Await(rpcs_, queue_);
    StatusOr<ExistsQuery> query = ReadQuery();
    if (!query.ok()) return Reply(query.status());
    query->limits = {DeadlineOf(context_), stop_.get_token()};
    rpcs_.service_.ExistsAsync(*std::move(query), [this](const auto& answers) { Reply(answers); });
  }

  StatusOr<ExistsQuery> ReadQuery() {
    AB_ASSIGN_OR_RETURN(const Caller caller, rpcs_.access_.Identify(context_));
    Request request;
    if (!grpc::SerializationTraits<Request>::Deserialize(&request_, &request).ok()) {
      return InvalidArgument("the request is malformed, or has text that is not valid UTF-8");
    }
    AB_RETURN_IF_ERROR(caller.Permit(CatalogOrDefault(request.catalog()), Role::kRead));
    StatusOr<ExistsQuery> query = TakeQuery(request);
    if (query.ok()) AB_RETURN_IF_ERROR(caller.Charge(query->subjects.size()));
    return query;
  }

  void Reply(const StatusOr<Answers>& answers) {
    if (!answers.ok()) return writer_.FinishWithError(ToGrpc(answers.status()), &replied_);
    Response response;
    SetAnswers(*answers, response);
    grpc::ByteBuffer bytes;
    bool is_owned = false;
    const grpc::Status serialized =
        grpc::SerializationTraits<Response>::Serialize(response, &bytes, &is_owned);
    writer_.Finish(bytes, serialized, &replied_);
  }

  // Before the reply, this means that the client has gone.
  void OnDone(bool /*ok*/) {
    stop_.request_stop();
    OnReplied(true);
  }
  void OnReplied(bool /*ok*/) {
    if (--events_left_ == 0) Delete();
  }
  void Delete() {
    Queue& queue = queue_;
    delete this;
    --queue.calls;
  }

  template <void (Call::*Handler)(bool)>
  Event EventFor() {
    return {[](void* call, bool ok) { (static_cast<Call*>(call)->*Handler)(ok); }, this};
  }

  ExistenceRpcs& rpcs_;
  Queue& queue_;
  grpc::ServerContext context_;
  grpc::ByteBuffer request_;
  grpc::ServerAsyncResponseWriter<grpc::ByteBuffer> writer_{&context_};
  std::stop_source stop_;
  int events_left_ = 2;
  Event arrived_ = EventFor<&Call::OnArrived>();
  Event done_ = EventFor<&Call::OnDone>();
  Event replied_ = EventFor<&Call::OnReplied>();
};

ExistenceRpcs::ExistenceRpcs(grpc::ServerBuilder& builder, size_t threads,
                             ExistenceService& service, const AccessControl& access)
    : service_(service), access_(access), raw_service_(std::make_unique<RawService>()) {
  builder.RegisterService(raw_service_.get());
  for (size_t i = 0; i < threads; ++i) {
    queues_.emplace_back(std::make_unique<Queue>())->events = builder.AddCompletionQueue();
  }
}

void ExistenceRpcs::Start() {
  constexpr int kCallsAwaited = 64;
  for (const auto& queue : queues_) {
    for (int i = 0; i < kCallsAwaited; ++i) {
      Call<v1::ExistsRequest, v1::ExistsResponse>::Await(*this, *queue);
      Call<v1::BatchExistsRequest, v1::BatchExistsResponse>::Await(*this, *queue);
    }
    queue->thread = std::jthread([&started = *queue] { started.Drain(); });
  }
}

void ExistenceRpcs::Join() {
  for (const auto& queue : queues_) {
    while (queue->calls > 0) std::this_thread::sleep_for(1ms);
  }
}

ExistenceRpcs::~ExistenceRpcs() {
  for (const auto& queue : queues_) {
    queue->events->Shutdown();
    queue->thread.joinable() ? queue->thread.join() : queue->Drain();
  }
}

}  // namespace artifact_bloom
