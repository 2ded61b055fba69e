#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <utility>

#include "src/util/executor.h"

namespace artifact_bloom {

// Runs one piece of slow work at a time on another thread, and keeps the result until its owner
// asks for it. That lets an owner which must never block, such as a coordinator, scan or query.
// Only the owner's thread may call it. The work may outlive the owner, so it must hold no pointer
// to it.
template <typename Result>
class BackgroundJob {
 public:
  bool is_running() const { return result_.valid(); }

  // Requires that no job is running. Once `work` has ended and is destroyed, `wake` runs on the
  // worker's thread, to tell the owner that TakeResult will succeed.
  void Start(Executor& executor, std::function<Result()> work, std::function<void()> wake) {
    auto promise = std::make_shared<std::promise<Result>>();
    result_ = promise->get_future();
    executor.Post([promise, work = std::move(work), wake = std::move(wake)]() mutable {
      Result result = std::exchange(work, nullptr)();
      promise->set_value(std::move(result));
      wake();
    });
  }

  // Gives the result once, if the job has ended. It never blocks.
  std::optional<Result> TakeResult() {
    if (!is_running() || result_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) {
      return std::nullopt;
    }
    return result_.get();
  }

 private:
  std::future<Result> result_;
};

}  // namespace artifact_bloom
