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

namespace artifact_bloom {

// A service whose messages stay bytes until a call asks for them.
class RawService final : public grpc::Service {
 public:
  using grpc::Service::RequestAsyncBidiStreaming;
  using grpc::Service::RequestAsyncUnary;

  // Returns the method's index. `path` outlives the server.
  int Add(const char* path, bool is_unary);

 private:
  int size_ = 0;
};

struct Method {
  std::string path;
  // One of the two is set.
  std::function<void(UnaryCall&)> serve_unary;
  std::function<void(const std::shared_ptr<StreamCall>&)> serve_stream;
  RawService* service = nullptr;
  int index = 0;
};

// One completion queue, and what its calls share.
class CallQueue {
 public:
  const Gatekeeper& gatekeeper;
  RequestBudget& budget;
  std::unique_ptr<grpc::ServerCompletionQueue> events;
  // With and without those that still wait for a client.
  std::atomic<size_t> calls = 0;
  std::atomic<size_t> arrived_calls = 0;
};

// Serves methods on completion queues, which take about 1.5 times the calls of the callback API.
// Handlers run on the queues' threads, and must not block.
class Dispatcher {
 public:
  Dispatcher(grpc::ServerBuilder& builder, size_t threads, const Gatekeeper& gatekeeper,
             RequestBudget& budget);
  ~Dispatcher();

  // These three come before the server is built.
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
