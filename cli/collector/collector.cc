#include "cli/collector/collector.h"

#include <unistd.h>

#include "cli/collector/listing_sender.h"

namespace artifact_bloom {

Status Collector::Work() {
  while (run_.state().task() != v1::TASK_DONE) {
    ShowProgress();
    v1::ContinueCollectionRequest result;
    if (const Status done = DoTask(result); !done.ok()) {
      // A task fails in its own way when the run is stopped under it.
      const Status cause = run_.stop_cause();
      return cause.ok() ? done : cause;
    }
    AB_RETURN_IF_ERROR(run_.Continue(std::move(result)));
  }
  return OkStatus();
}

Status Collector::DoTask(v1::ContinueCollectionRequest& result) {
  const v1::CollectionState& state = run_.state();
  const std::span<const Digest> digests = AsDigests(state.digests().packed());
  switch (state.task()) {
    case v1::TASK_PROCEED: {
      const std::chrono::duration<double> pause(state.wait_seconds());
      return SleepFor(std::chrono::ceil<Duration>(pause), run_.stop()) ? OkStatus()
                                                                       : run_.stop_cause();
    }
    case v1::TASK_LIST: {
      AB_ASSIGN_OR_RETURN(const uint64_t count, List());
      result.set_listed_count(count);
      return OkStatus();
    }
    case v1::TASK_DELETE: {
      run_.BeginDeletes(deletes_.time_limit);
      AB_ASSIGN_OR_RETURN(const std::vector<Digest> deleted,
                          fence_ == nullptr ? DeleteByCommand(digests) : DeleteFromStore(digests));
      run_.EndDeletes();
      result.mutable_deleted()->set_packed(std::string(AsPacked(deleted)));
      return OkStatus();
    }
    case v1::TASK_SHOW_LOST:
      return show_(digests, "lost");
    case v1::TASK_SHOW_TO_RETIRE:
      return show_(digests, "retire");
    case v1::TASK_SHOW_TO_DELETE:
      return show_(digests, "delete");
    default:
      return DoFenceTask(result);
  }
}

Status Collector::DoFenceTask(v1::ContinueCollectionRequest& result) {
  const v1::CollectionState& state = run_.state();
  if (fence_ != nullptr && state.task() == v1::TASK_READ_MARKER) {
    AB_ASSIGN_OR_RETURN(const std::optional<std::string> marker, fence_->ReadMarker());
    if (marker) result.set_marker(*marker);
    return OkStatus();
  }
  if (fence_ != nullptr && state.task() == v1::TASK_FENCE) {
    AB_ASSIGN_OR_RETURN(const std::string remark,
                        fence_->ShutOutEarlierRuns(state.has_unknown_predecessor()));
    if (!remark.empty()) progress_.Note(remark);
    return OkStatus();
  }
  if (fence_ != nullptr && state.task() == v1::TASK_WRITE_MARKER)
    return fence_->WriteMarker(state.marker());
  return FailedPrecondition("the server has a task that this program does not know; upgrade it");
}

StatusOr<uint64_t> Collector::List() {
  ListingSender sender(run_);
  const auto show_count = [this](std::string_view label, uint64_t count) {
    progress_.SetLabel(label);
    progress_.SetCount(count);
  };
  AB_RETURN_IF_ERROR(lister_.List(sender, show_count, run_.stop()));
  AB_ASSIGN_OR_RETURN(const uint64_t count, sender.Finish());
  show_count("digests being compared with the catalog", count);
  return count;
}

StatusOr<std::vector<Digest>> Collector::DeleteByCommand(std::span<const Digest> claimed) {
  std::string lines;
  for (const Digest& digest : claimed) lines += digest.Hex() + "\n";
  const auto run_command = [&]() -> Status {
    AB_ASSIGN_OR_RETURN(const File input, File::Temporary());
    AB_RETURN_IF_ERROR(input.Write(lines));
    lseek(input.descriptor(), 0, SEEK_SET);
    return run_.RunDeleteCommand(deletes_.command, input);
  };
  Status outcome = WithContext(run_command(), "--delete-command failed");
  // Killing a command does not take back a request that it has sent.
  if (absl::IsDeadlineExceeded(outcome)) return outcome;
  delete_failure_.Update(outcome);
  return outcome.ok() ? std::vector(claimed.begin(), claimed.end()) : std::vector<Digest>();
}

StatusOr<std::vector<Digest>> Collector::DeleteFromStore(std::span<const Digest> claimed) {
  std::vector<std::string> paths;
  // Where the paths of each digest end.
  std::vector<size_t> ends;
  for (const Digest& digest : claimed) {
    AB_ASSIGN_OR_RETURN(const std::vector<std::string> places, lister_.PathsOf(digest));
    paths.insert(paths.end(), places.begin(), places.end());
    ends.push_back(paths.size());
  }
  AB_ASSIGN_OR_RETURN(const std::vector<Status> outcomes, fence_->Delete(paths));
  std::vector<Digest> deleted;
  for (size_t i = 0, next = 0; i < claimed.size(); ++i) {
    Status outcome;
    for (; next < ends[i]; ++next)
      outcome.Update(
          WithContext(outcomes[next], "cannot delete ", lister_.store()->NameOf(paths[next])));
    if (outcome.ok()) deleted.push_back(claimed[i]);
    delete_failure_.Update(outcome);
  }
  return deleted;
}

void Collector::ShowProgress() {
  const v1::CollectionState& state = run_.state();
  if (state.task() == v1::TASK_FENCE || (state.wait_seconds() > 0 && state.awaited_leases() == 0)) {
    progress_.SetLabel("earlier run being shut out");
    progress_.SetCount(1);
  } else if (state.wait_seconds() > 0) {
    progress_.SetLabel("leases to wait for");
    progress_.SetCount(state.awaited_leases());
  } else if (state.batch() < state.batch_count()) {
    const bool deletes = state.task() == v1::TASK_DELETE;
    progress_.SetLabel(deletes ? "blobs deleted" : "digests retired");
    progress_.SetCount(deletes ? state.deleted() : state.retired());
    progress_.SetFraction(static_cast<double>(state.batch()) /
                          static_cast<double>(state.batch_count()));
  }
}

}  // namespace artifact_bloom
