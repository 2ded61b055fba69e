#include "server/redis/event_loop.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <array>

#include "src/util/time.h"

namespace artifact_bloom {
namespace {

int Control(const File& epoll, int operation, int descriptor, uint32_t events) {
  epoll_event event{.events = events, .data = {.fd = descriptor}};
  return epoll_ctl(epoll.descriptor(), operation, descriptor, &event);
}

}  // namespace

StatusOr<std::unique_ptr<EventLoop>> EventLoop::Start(size_t loop_count) {
  File epoll(epoll_create1(EPOLL_CLOEXEC));
  File wake(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  // Edge-triggered, so that each write wakes the loop and the counter need not be read.
  if (Control(epoll, EPOLL_CTL_ADD, wake.descriptor(), EPOLLIN | EPOLLET) != 0)
    return SystemError("cannot start an event loop");
  std::unique_ptr<EventLoop> loop(new EventLoop(std::move(epoll), std::move(wake)));
  // Loops that keep every core busy would make the callers and the database wait for the scheduler.
  loop->has_core_to_spare_ = 2 * loop_count <= AvailableCores();
  loop->thread_ = std::thread(&EventLoop::Run, loop.get());
  return loop;
}

EventLoop::~EventLoop() {
  Post([this] { is_stopping_ = true; });
  thread_.join();
}

// The wake is under the lock, since the loop may be destroyed as soon as it has run the task.
void EventLoop::Post(std::function<void()> task) {
  const MutexLock lock(mutex_);
  tasks_.push_back(std::move(task));
  if (tasks_.size() == 1) eventfd_write(wake_.descriptor(), 1);
}

Status EventLoop::Watch(int socket, std::shared_ptr<Handler> handler) {
  if (Control(epoll_, EPOLL_CTL_ADD, socket, EPOLLIN) != 0) return SystemError("cannot watch");
  handlers_.resize(std::max<size_t>(handlers_.size(), socket + 1));
  handlers_[socket] = std::move(handler);
  return OkStatus();
}

void EventLoop::SetEvents(int socket, uint32_t events) {
  Control(epoll_, EPOLL_CTL_MOD, socket, events);
}

void EventLoop::Forget(int socket) {
  Control(epoll_, EPOLL_CTL_DEL, socket, 0);
  handlers_[socket].reset();
}

std::vector<std::shared_ptr<EventLoop::Handler>> EventLoop::handlers() const {
  std::vector<std::shared_ptr<Handler>> all = handlers_;
  std::erase(all, nullptr);
  return all;
}

void EventLoop::Run() {
  thread_id_ = std::this_thread::get_id();
  std::array<epoll_event, 256> events{};
  while (!is_stopping_ || calls_ > 0) {
    bool has_tasks = false;
    for (const epoll_event& event : std::span(events).first(AwaitEvents(events))) {
      if (event.data.fd == wake_.descriptor()) {
        has_tasks = true;
      } else if (const std::shared_ptr<Handler> handler = handlers_[event.data.fd]) {
        handler->OnEvents(event.events);
      }
    }
    // Afterwards, since a task may give a new socket the number of one that had an event above.
    if (has_tasks) RunTasks();
  }
}

// Waking a thread takes longer than serving a small command. So while commands follow one another
// closely, the loop looks for the next one for a moment before it sleeps. It does not while it
// waits for other threads or for the database, which may need the core.
size_t EventLoop::AwaitEvents(std::span<epoll_event> events) {
  constexpr Duration kShortWait = 100us;
  const auto wait = [&](int timeout_ms) {
    return std::max(
        epoll_wait(epoll_.descriptor(), events.data(), static_cast<int>(events.size()), timeout_ms),
        0);
  };
  const TimePoint soon = Clock::Real().Now() + kShortWait;
  int count = 0;
  if (was_last_wait_short_ && calls_ == 0 && has_core_to_spare_) {
    while (count == 0 && Clock::Real().Now() < soon) count = wait(0);
  }
  if (count == 0) count = wait(-1);
  was_last_wait_short_ = Clock::Real().Now() < soon;
  return count;
}

void EventLoop::RunTasks() {
  MutexLock lock(mutex_);
  const std::vector<std::function<void()>> tasks = std::exchange(tasks_, {});
  lock.Unlock();
  for (const std::function<void()>& task : tasks) task();
}

}  // namespace artifact_bloom
