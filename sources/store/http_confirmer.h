#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <thread>

#include "sources/store/confirm_target.h"
#include "src/service/read/store_confirmer.h"
#include "src/util/mutex.h"

namespace artifact_bloom {

// Asks the stores of --confirm-url whether they hold blobs. It sends at most `concurrency` HEAD
// requests at once, and lets calls take turns. Thread-safe.
class HttpConfirmer final : public StoreConfirmer {
 public:
  HttpConfirmer(std::map<std::string, ConfirmTarget> targets, size_t concurrency);
  // Every call has finished, or was cancelled.
  ~HttpConfirmer() override = default;

  bool Confirms(const std::string& catalog) const override { return targets_.contains(catalog); }
  void ConfirmAsync(const std::string& catalog, Algorithm algorithm, std::vector<Digest> digests,
                    const CallLimits& limits, Callback done) override;

 private:
  struct Job;

  void Work(const std::stop_token& stop);

  const std::map<std::string, ConfirmTarget> targets_;
  Mutex mutex_;
  std::condition_variable_any queued_;
  std::deque<std::shared_ptr<Job>> jobs_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::jthread> workers_;
};

}  // namespace artifact_bloom
