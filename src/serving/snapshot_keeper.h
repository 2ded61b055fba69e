#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "src/serving/counters.h"
#include "src/serving/follower.h"
#include "src/snapshot/publisher.h"
#include "src/util/background_job.h"

namespace artifact_bloom {

using StatusCallback = std::function<void(const Status&)>;

// Decides when one catalog's snapshot is followed, loaded, replaced and dropped. Not thread-safe.
class SnapshotKeeper {
 public:
  // `wake` asks for another Advance, from any thread.
  SnapshotKeeper(const CoordinatorContext& context, std::string catalog, Publisher& publisher,
                 std::shared_ptr<CatalogCounters> counters, std::function<void()> wake);

  // `head` is from a read that began at `read_began`. Returns whether the published snapshot is
  // now at that head or a later one.
  bool Advance(const CatalogHead& head, TimePoint read_began);

  // Calls `done` when a scan that begins after this call is published, or has failed.
  void Rebuild(StatusCallback done);
  void FailRebuilds(const Status& cause);

  // Whether following `head` takes longer than a reader should wait.
  bool IsFarBehind(const CatalogHead& head) const;
  bool is_loading() const { return load_.is_running(); }
  bool is_too_large() const { return too_large_at_.has_value(); }
  // Why the last load or follow failed; OK after a success.
  const Status& problem() const { return problem_; }

 private:
  bool Follow(const CatalogHead& head);
  void FinishLoad(const StatusOr<LabelledFilter>& loaded, const CatalogHead& head);
  Status Adopt(const LabelledFilter& loaded);
  void RecordFailure(const Status& cause);
  void Drop();
  bool IsLoadDue(const CatalogHead& head);
  void StartLoad();

  const CoordinatorContext& context_;
  const std::string catalog_;
  Publisher& publisher_;
  const std::shared_ptr<CatalogCounters> counters_;
  const std::function<void()> wake_;

  std::unique_ptr<Follower> follower_;  // Null while there is no snapshot.
  BackgroundJob<StatusOr<LabelledFilter>> load_;
  bool file_is_next_;
  TimePoint load_began_;
  std::optional<TimePoint> load_due_at_ = kLongAgo;
  Backoff backoff_{200ms, 60s};
  std::optional<uint64_t> too_large_at_;  // The live count that did not fit.
  Status problem_;
  std::vector<StatusCallback> rebuilds_waiting_;
  std::vector<StatusCallback> rebuilds_running_;
};

}  // namespace artifact_bloom
