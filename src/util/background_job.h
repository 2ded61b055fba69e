#pragma once

#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <utility>

#include "src/util/executor.h"

namespace artifact_bloom {

// At most one piece of slow work, whose result its owner picks up later. Not thread-safe. The work
// may outlive the owner, so it holds no pointer to it.
template <typename Result>
class BackgroundJob {
 public:
  using Finish = std::function<void(Result)>;

  bool is_running() const { return result_.valid(); }

  // `work` calls its argument once; `wake` runs as soon as the result can be taken.
  void Start(Executor& executor, std::function<void(const Finish&)> work,
             std::function<void()> wake) {
    auto promise = std::make_shared<std::promise<Result>>();
    result_ = promise->get_future();
    executor.Post([promise, work = std::move(work), wake = std::move(wake)] {
      work([&](Result result) {
        promise->set_value(std::move(result));
        wake();
      });
    });
  }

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
