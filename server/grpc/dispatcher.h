#pragma once

#include <grpcpp/server_builder.h>

#include <atomic>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <thread>

#include "server/grpc/call.h"
#include "server/grpc/internals.h"
#include "src/util/executor.h"
#include "src/util/mutex.h"

namespace artifact_bloom {

// One gRPC method, and the handler that serves it.
struct Method {
  std::string path;
  // One of the two is set.
  std::function<void(UnaryCall&)> serve_unary;
  std::function<void(const std::shared_ptr<StreamCall>&)> serve_stream;
  RawService* service = nullptr;
  int index = 0;
};

// One of gRPC's completion queues, with what its calls share. As an Executor, it runs tasks from
// any thread on the queue's own.
class CallQueue final : public Executor, private Event {
 public:
  CallQueue(const Gatekeeper& gatekeeper, RequestBudget& budget,
            std::unique_ptr<grpc::ServerCompletionQueue> events)
      : gatekeeper(gatekeeper), budget(budget), events(std::move(events)) {}

  // Only for a call in progress, which keeps the queue open.
  void Post(std::function<void()> task) override;

  const Gatekeeper& gatekeeper;
  RequestBudget& budget;
  std::unique_ptr<grpc::ServerCompletionQueue> events;
  // The calls on this queue. The second count leaves out those that still wait for a client.
  std::atomic<size_t> calls = 0;
  std::atomic<size_t> arrived_calls = 0;

 private:
  void Handle(bool ok) override;

  Mutex mutex_;
  std::vector<std::function<void()>> tasks_ ABSL_GUARDED_BY(mutex_);
  // It is set while there are tasks.
  grpc::Alarm alarm_ ABSL_GUARDED_BY(mutex_);
};

// Serves methods on completion queues, which take about 1.5 times the calls of the callback API.
// Handlers run on the queues' threads, and must not block.
class Dispatcher {
 public:
  Dispatcher(grpc::ServerBuilder& builder, size_t threads, const Gatekeeper& gatekeeper,
             RequestBudget& budget);
  ~Dispatcher();

  // Methods must be added, and the dispatcher registered, before the server is built.
  void AddUnary(const std::string& service, const std::string& name,
                std::function<void(UnaryCall&)> serve);
  void AddStream(const std::string& service, const std::string& name,
                 std::function<void(const std::shared_ptr<StreamCall>&)> serve);
  void Register(grpc::ServerBuilder& builder);

  std::vector<std::string> service_names() const;

  // Requires the server to be started.
  void Start();
  bool has_calls_in_progress() const;
  // Waits for the calls to end: after the server's Shutdown, and while the server still exists.
  void Join() const;

 private:
  void Add(const std::string& service, Method method);

  std::map<std::string, RawService> services_;
  std::list<Method> methods_;
  std::list<CallQueue> queues_;
  std::vector<std::jthread> threads_;
};

}  // namespace artifact_bloom
