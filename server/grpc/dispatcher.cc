#include "server/grpc/dispatcher.h"

#include <algorithm>

namespace artifact_bloom {
namespace {

void Drain(const CallQueue& queue) {
  void* tag = nullptr;
  for (bool ok = false; queue.events->Next(&tag, &ok);) static_cast<Event*>(tag)->Handle(ok);
}

}  // namespace

void CallQueue::Post(std::function<void()> task) {
  const MutexLock lock(mutex_);
  tasks_.push_back(std::move(task));
  if (tasks_.size() == 1)
    alarm_.Set(events.get(), gpr_inf_past(GPR_CLOCK_MONOTONIC), static_cast<Event*>(this));
}

void CallQueue::Handle(bool /*ok*/) {
  MutexLock lock(mutex_);
  const std::vector<std::function<void()>> tasks = std::exchange(tasks_, {});
  lock.Unlock();
  for (const std::function<void()>& task : tasks) task();
}

Dispatcher::Dispatcher(grpc::ServerBuilder& builder, size_t threads, const Gatekeeper& gatekeeper,
                       RequestBudget& budget) {
  for (size_t i = 0; i < threads; ++i)
    queues_.emplace_back(gatekeeper, budget, builder.AddCompletionQueue());
}

Dispatcher::~Dispatcher() {
  for (const CallQueue& queue : queues_) {
    queue.events->Shutdown();
    if (threads_.empty()) Drain(queue);
  }
}

void Dispatcher::AddUnary(const std::string& service, const std::string& name,
                          std::function<void(UnaryCall&)> serve) {
  Add(service, {.path = name, .serve_unary = std::move(serve)});
}

void Dispatcher::AddStream(const std::string& service, const std::string& name,
                           std::function<void(const std::shared_ptr<StreamCall>&)> serve) {
  Add(service, {.path = name, .serve_stream = std::move(serve)});
}

void Dispatcher::Add(const std::string& service, Method method) {
  Method& added = methods_.emplace_back(std::move(method));
  added.path = Cat("/", service, "/", added.path);
  added.service = &services_[service];
  added.index = added.service->Add(added.path.c_str(), added.serve_unary != nullptr);
}

void Dispatcher::Register(grpc::ServerBuilder& builder) {
  for (auto& [name, service] : services_) builder.RegisterService(&service);
}

std::vector<std::string> Dispatcher::service_names() const {
  std::vector<std::string> names;
  names.reserve(services_.size());
  for (const auto& [name, service] : services_) names.push_back(name);
  return names;
}

void Dispatcher::Start() {
  constexpr int kCallsAwaited = 64;
  for (CallQueue& queue : queues_) {
    for (const Method& method : methods_) {
      for (int i = 0; i < kCallsAwaited; ++i) {
        method.serve_unary ? UnaryCall::Await(queue, method) : StreamCall::Await(queue, method);
      }
    }
    threads_.emplace_back([&queue] { Drain(queue); });
  }
}

bool Dispatcher::has_calls_in_progress() const {
  return std::ranges::any_of(queues_,
                             [](const CallQueue& queue) { return queue.arrived_calls > 0; });
}

void Dispatcher::Join() const {
  for (const CallQueue& queue : queues_) {
    while (queue.calls > 0) std::this_thread::sleep_for(1ms);
  }
}

}  // namespace artifact_bloom
