#pragma once

#include <sys/epoll.h>

#include <atomic>
#include <memory>
#include <thread>

#include "platform/file.h"
#include "src/util/executor.h"
#include "src/util/mutex.h"

namespace artifact_bloom {

// One thread that waits for sockets with epoll, and runs the tasks that other threads post.
class EventLoop final : public Executor {
 public:
  class Handler {
   public:
    virtual ~Handler() = default;
    // `events` are epoll's.
    virtual void OnEvents(uint32_t events) = 0;
  };

  // `loop_count` is how many loops the front end has, with this one.
  static StatusOr<std::unique_ptr<EventLoop>> Start(size_t loop_count);
  // Waits until every call has ended.
  ~EventLoop() override;

  // Any thread may call Post and is_current.
  void Post(std::function<void()> task) override;
  bool is_current() const { return std::this_thread::get_id() == thread_id_; }

  // The rest is for the loop's own thread. The loop keeps a handler until its socket is forgotten.
  Status Watch(int socket, std::shared_ptr<Handler> handler);
  void SetEvents(int socket, uint32_t events);
  void Forget(int socket);
  std::vector<std::shared_ptr<Handler>> handlers() const;
  // Room to read into, which all handlers share.
  std::span<char> buffer() { return buffer_; }

  // Counts work on another thread that will end by posting a task here, so that the loop outlives
  // it.
  void BeginCall() { ++calls_; }
  void EndCall() { --calls_; }

 private:
  EventLoop(File epoll, File wake) : epoll_(std::move(epoll)), wake_(std::move(wake)) {}

  void Run();
  size_t AwaitEvents(std::span<epoll_event> events);
  void RunTasks();

  const File epoll_;
  const File wake_;
  // By socket.
  std::vector<std::shared_ptr<Handler>> handlers_;
  std::vector<char> buffer_ = std::vector<char>(64 << 10);
  size_t calls_ = 0;
  bool is_stopping_ = false;
  bool was_last_wait_short_ = false;
  bool has_core_to_spare_ = false;

  Mutex mutex_;
  std::vector<std::function<void()>> tasks_ ABSL_GUARDED_BY(mutex_);
  std::atomic<std::thread::id> thread_id_;
  std::thread thread_;
};

}  // namespace artifact_bloom
