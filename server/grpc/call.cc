#include "server/grpc/call.h"

#include "server/grpc/conversions.h"
#include "server/grpc/decoding.h"
#include "server/grpc/dispatcher.h"
#include "src/util/mutex.h"

namespace artifact_bloom {
namespace {

class OneEvent final : public Event {
 public:
  static OneEvent* New(std::function<void(bool)> handle) { return new OneEvent(std::move(handle)); }

  void Handle(bool ok) override {
    handle_(ok);
    delete this;
  }

 private:
  explicit OneEvent(std::function<void(bool)> handle) : handle_(std::move(handle)) {}

  const std::function<void(bool)> handle_;
};

std::chrono::system_clock::time_point After(Duration pause) {
  return std::chrono::system_clock::now() + pause;
}

}  // namespace

Call::Call(CallQueue& queue) : queue_(queue) { ++queue_.calls; }

Call::~Call() {
  memory_.reset();
  if (has_arrived_) --queue_.arrived_calls;
  --queue_.calls;
}

StatusOr<Caller> Call::Identify() {
  if (!queue_.gatekeeper.has_tokens()) return Caller();
  const auto header = context_.client_metadata().find("authorization");
  if (header == context_.client_metadata().end()) return queue_.gatekeeper.Identify("");
  AB_ASSIGN_OR_RETURN(Caller caller,
                      queue_.gatekeeper.Identify({header->second.data(), header->second.size()}));
  share_ = caller.memory_share();
  return caller;
}

StatusOr<Caller> Call::IdentifyWriter(Role role) {
  AB_ASSIGN_OR_RETURN(Caller caller, Identify());
  AB_RETURN_IF_ERROR(caller.PermitRole(role));
  return caller;
}

CallLimits Call::limits() const { return {DeadlineOf(context_), stop_.get_token()}; }

Executor& Call::thread() const { return queue_; }

void Call::KeepMemoryFor(uint64_t digests) {
  RequestBudget::Shrink(memory_, RequestBudget::BytesToWaitWith(digests));
}

void Call::NoteArrival() {
  has_arrived_ = true;
  ++queue_.arrived_calls;
}

Status Call::Parse(grpc::ByteBuffer& bytes, google::protobuf::Message& message) {
  memory_.reset();
  StatusOr<RequestBudget::Reservation> memory = Decode(bytes, queue_.budget, share_, message);
  bytes.Clear();
  AB_ASSIGN_OR_RETURN(memory_, std::move(memory));
  return OkStatus();
}

Status Call::ReserveForReply(uint64_t bytes) {
  return queue_.budget.ReserveForReply(memory_, bytes, share_);
}

void UnaryCall::Await(CallQueue& queue, const Method& method) {
  auto* call = new UnaryCall(queue, method);
  call->context().AsyncNotifyWhenDone(call->done_.tag());
  method.service->RequestAsyncUnary(method.index, &call->context(), &call->request_, &call->writer_,
                                    queue.events.get(), queue.events.get(), call->arrived_.tag());
}

void UnaryCall::Reply(const google::protobuf::Message& response) {
  const grpc::ByteBuffer bytes = Encode(response);
  // Of these calls only reads have large replies, so a refusal hides no change.
  if (const Status reserved = ReserveForReply(bytes.Length()); !reserved.ok())
    return Fail(reserved);
  writer_.Finish(bytes, grpc::Status::OK, replied_.tag());
}

void UnaryCall::Fail(const Status& status) {
  writer_.FinishWithError(ToGrpc(status), replied_.tag());
}

void UnaryCall::OnArrived(bool ok) {
  if (!ok) {
    delete this;  // The server is shutting down, and no other event will come.
    return;
  }
  NoteArrival();
  Await(queue(), method_);
  method_.serve_unary(*this);
}

// Before the reply, this means that the client has gone.
void UnaryCall::OnDone(bool ok) {
  NoteDeparture();
  OnReplied(ok);
}

void UnaryCall::OnReplied(bool /*ok*/) {
  if (--events_left_ == 0) delete this;
}

void StreamCall::Await(CallQueue& queue, const Method& method) {
  const auto call = std::make_shared<StreamCall>(queue);
  void* done = call->Then([&stream = *call](bool /*ok*/) { stream.NoteDeparture(); });
  call->context().AsyncNotifyWhenDone(done);
  void* arrived = call->Then([&stream = *call, &queue, &method, done](bool ok) {
    // If the server is shutting down, gRPC never hands the other tag back.
    if (!ok) return static_cast<Event*>(done)->Handle(false);
    stream.NoteArrival();
    Await(queue, method);
    method.serve_stream(stream.shared_from_this());
  });
  method.service->RequestAsyncBidiStreaming(method.index, &call->context(), &call->stream_,
                                            queue.events.get(), queue.events.get(), arrived);
}

void StreamCall::Read(google::protobuf::Message& message, std::optional<Duration> timeout,
                      ReadCallback done) {
  // Both events come on the queue's thread, and the first takes the callback.
  const auto callback = std::make_shared<ReadCallback>(std::move(done));
  const auto alarm = timeout ? std::make_shared<grpc::Alarm>() : nullptr;
  if (timeout) {
    alarm->Set(queue().events.get(), After(*timeout),
               Then([callback, timeout = *timeout](bool has_rung) {
                 if (!has_rung || *callback == nullptr) return;
                 std::exchange(*callback, nullptr)(
                     DeadlineExceeded("the client sent nothing for ", FormatDuration(timeout)));
               }));
  }
  stream_.Read(&received_, Then([this, &message, callback, alarm](bool has_message) {
    if (*callback == nullptr) return;
    if (alarm != nullptr) alarm->Cancel();
    const Status parsed = has_message ? Parse(received_, message) : OkStatus();
    std::exchange(*callback, nullptr)(parsed.ok() ? StatusOr<bool>(has_message) : parsed);
  }));
}

void StreamCall::Write(const google::protobuf::Message& message, std::function<void(bool)> done) {
  stream_.Write(Encode(message), Then(std::move(done)));
}

void StreamCall::Pause(Duration pause, std::function<void()> done, const std::stop_token& wake) {
  if (pause == 0s) return done();
  struct Timer {
    grpc::Alarm alarm;
    Mutex mutex;
    std::list<std::stop_callback<std::function<void()>>> early_ends ABSL_GUARDED_BY(mutex);
  };
  const auto timer = std::make_shared<Timer>();
  const MutexLock lock(timer->mutex);
  timer->alarm.Set(queue().events.get(), After(pause),
                   Then([timer, done = std::move(done)](bool /*has_rung*/) {
                     {
                       const MutexLock set_up(timer->mutex);
                       timer->early_ends.clear();
                     }
                     done();
                   }));
  for (const std::stop_token& early : {limits().stop, wake})
    timer->early_ends.emplace_back(early, [&alarm = timer->alarm] { alarm.Cancel(); });
}

void StreamCall::Reply(const google::protobuf::Message& response) {
  stream_.WriteAndFinish(Encode(response), {}, grpc::Status::OK, Then([](bool /*ok*/) {}));
}

void StreamCall::Finish(const Status& status) {
  stream_.Finish(ToGrpc(status), Then([](bool /*ok*/) {}));
}

void* StreamCall::Then(std::function<void(bool)> handle) {
  return static_cast<Event*>(OneEvent::New(
      [self = shared_from_this(), handle = std::move(handle)](bool ok) { handle(ok); }));
}

}  // namespace artifact_bloom
