#pragma once

#include <google/protobuf/message.h>
#include <grpcpp/alarm.h>
#include <grpcpp/server_context.h>
#include <grpcpp/support/async_stream.h>
#include <grpcpp/support/async_unary_call.h>

#include <functional>
#include <memory>
#include <optional>

#include "src/access/caller.h"
#include "src/service/request_budget.h"
#include "src/util/executor.h"

// One RPC in progress, on a completion queue. No call holds a thread while it waits.

namespace artifact_bloom {

class CallQueue;

// What a completion queue hands back.
class Event {
 public:
  virtual void Handle(bool ok) = 0;

 protected:
  ~Event() = default;
};

// What a unary call and a streaming call have in common: the caller, the deadline and the memory
// that is reserved for the request.
class Call {
 public:
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  // Checks the caller's token. Call it before the request is parsed, and for a stream before it is
  // read.
  StatusOr<Caller> Identify();
  // Also refuses a caller that may write nowhere, before any of its messages is received.
  StatusOr<Caller> IdentifyWriter(Role role = Role::kWrite);
  // The call's deadline, and a stop token that fires when the client leaves.
  CallLimits limits() const;
  // The thread of its completion queue.
  Executor& thread() const;
  // Once the request is translated: gives back the memory that it took, apart from what waiting
  // with so many digests takes.
  void KeepMemoryFor(uint64_t digests);

 protected:
  explicit Call(CallQueue& queue);
  ~Call();

  void NoteArrival();
  Status Parse(grpc::ByteBuffer& bytes, google::protobuf::Message& message);
  Status ReserveForReply(uint64_t bytes);

  CallQueue& queue() { return queue_; }
  grpc::ServerContext& context() { return context_; }
  void NoteDeparture() { stop_.request_stop(); }

 private:
  CallQueue& queue_;
  grpc::ServerContext context_;
  std::stop_source stop_;
  MemoryShare share_;
  RequestBudget::Reservation memory_;
  bool has_arrived_ = false;
};

struct Method;

// A call that arrives together with its request, which is the cheapest kind. Any thread must call
// Reply or Fail exactly once, after which the call deletes itself.
class UnaryCall final : public Call {
 public:
  static void Await(CallQueue& queue, const Method& method);

  Status ReadRequest(google::protobuf::Message& request) { return Parse(request_, request); }
  void Reply(const google::protobuf::Message& response);
  void Fail(const Status& status);

 private:
  template <void (UnaryCall::*Handler)(bool)>
  struct EventFor final : Event {
    explicit EventFor(UnaryCall& call) : call(call) {}
    void Handle(bool ok) override { (call.*Handler)(ok); }
    void* tag() { return static_cast<Event*>(this); }

    UnaryCall& call;
  };

  UnaryCall(CallQueue& queue, const Method& method) : Call(queue), method_(method) {}

  void OnArrived(bool ok);
  void OnDone(bool ok);
  void OnReplied(bool ok);

  const Method& method_;
  grpc::ByteBuffer request_;
  grpc::ServerAsyncResponseWriter<grpc::ByteBuffer> writer_{&context()};
  int events_left_ = 2;
  EventFor<&UnaryCall::OnArrived> arrived_{*this};
  EventFor<&UnaryCall::OnDone> done_{*this};
  EventFor<&UnaryCall::OnReplied> replied_{*this};
};

// A call that arrives before any of its messages, and receives one only when asked to. So it suits
// streams, and unary methods whose requests may be large. Any thread may use it, for one operation
// at a time. Its callbacks run on the queue's thread.
class StreamCall final : public Call, public std::enable_shared_from_this<StreamCall> {
 public:
  // Gets false at the end of the client's messages.
  using ReadCallback = std::function<void(const StatusOr<bool>& has_message)>;

  static void Await(CallQueue& queue, const Method& method);
  explicit StreamCall(CallQueue& queue) : Call(queue) {}

  // `message` stays valid until `done`, which gets DEADLINE_EXCEEDED if nothing has come within
  // `timeout`. The call must then fail.
  void Read(google::protobuf::Message& message, std::optional<Duration> timeout, ReadCallback done);
  // `done` gets false if the client has gone.
  void Write(const google::protobuf::Message& message, std::function<void(bool)> done);
  // Calls `done` after a pause, or sooner if the client leaves or a stop is requested on `wake`.
  void Pause(Duration pause, std::function<void()> done, const std::stop_token& wake = {});

  // Every call must be ended, by Reply or by Finish.
  void Reply(const google::protobuf::Message& response);
  void Finish(const Status& status);

 private:
  // A tag that keeps this call alive until its operation has ended.
  void* Then(std::function<void(bool)> handle);

  grpc::ServerAsyncReaderWriter<grpc::ByteBuffer, grpc::ByteBuffer> stream_{&context()};
  grpc::ByteBuffer received_;
};

}  // namespace artifact_bloom
