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
  const std::vector<Digest> digests = lister_.algorithm().Unpack(state.digests().packed());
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
      Pack(deleted, lister_.algorithm(), *result.mutable_deleted());
      return OkStatus();
    }
    case v1::TASK_SHOW_LOST:
      return show_(digests, "lost");
    case v1::TASK_SHOW_TO_RETIRE:
      return ShowGarbage(digests, "retire");
    case v1::TASK_SHOW_TO_DELETE:
      return ShowGarbage(digests, "delete");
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
  ListingSender sender(run_, lister_.algorithm());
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
  for (const Digest& digest : claimed) lines += lister_.algorithm().Hex(digest) + "\n";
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
  std::vector<BlobFiles> files(claimed.size());
  for (size_t i = 0; i < claimed.size(); ++i) {
    AB_ASSIGN_OR_RETURN(files[i], lister_.FilesOf(claimed[i]));
  }
  std::vector<Status> outcomes(claimed.size());
  AB_RETURN_IF_ERROR(DeleteFiles(files, &BlobFiles::links, outcomes));
  AB_RETURN_IF_ERROR(DeleteFiles(files, &BlobFiles::copies, outcomes));
  std::vector<Digest> deleted;
  for (size_t i = 0; i < claimed.size(); ++i) {
    delete_failure_.Update(outcomes[i]);
    if (!outcomes[i].ok()) continue;
    deleted.push_back(claimed[i]);
    freed_bytes_ += files[i].bytes;
  }
  return deleted;
}

Status Collector::DeleteFiles(std::span<const BlobFiles> files,
                              std::vector<std::string> BlobFiles::* kind,
                              std::span<Status> outcomes) {
  std::vector<std::string> paths;
  std::vector<size_t> owners;
  for (size_t i = 0; i < files.size(); ++i) {
    if (outcomes[i].ok()) std::ranges::copy(files[i].*kind, std::back_inserter(paths));
    owners.resize(paths.size(), i);
  }
  AB_ASSIGN_OR_RETURN(const std::vector<Status> deletes, fence_->Delete(paths));
  for (size_t i = 0; i < paths.size(); ++i) {
    outcomes[owners[i]].Update(
        WithContext(deletes[i], "cannot delete ", lister_.store()->NameOf(paths[i])));
  }
  return OkStatus();
}

Status Collector::ShowGarbage(std::span<const Digest> digests, std::string_view word) {
  for (const Digest& digest : fence_ == nullptr ? digests.first(0) : digests) {
    AB_ASSIGN_OR_RETURN(const BlobFiles files, lister_.FilesOf(digest));
    freed_bytes_ += files.bytes;
  }
  return show_(digests, word);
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
