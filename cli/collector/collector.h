#pragma once

#include "cli/collector/collector_run.h"
#include "sources/collection/lister.h"

namespace artifact_bloom {

// How a collector deletes.
struct DeleteOptions {
  // Empty if the lister has a store, whose fence then deletes.
  std::string command;
  Duration time_limit = 5min;
};

// Does the tasks that the server gives a run, until there is none left. Use it from one thread.
class Collector {
 public:
  // Gets digests that the user is to see, and the word for them: "lost", "retire" or "delete".
  using Show = std::function<Status(std::span<const Digest>, std::string_view word)>;

  // `fence` is null unless the lister has a store.
  Collector(CollectorRun& run, Lister& lister, Fence* fence, DeleteOptions deletes,
            Progress& progress, Show show)
      : run_(run),
        lister_(lister),
        fence_(fence),
        deletes_(std::move(deletes)),
        progress_(progress),
        show_(std::move(show)) {}

  // Requires that the run has begun.
  Status Work();
  // The first delete that failed, or OK. The run goes on after one.
  const Status& delete_failure() const { return delete_failure_; }
  // The size of the blobs that it has deleted from a store, or that a dry run has shown as garbage.
  uint64_t freed_bytes() const { return freed_bytes_; }

 private:
  Status DoTask(v1::ContinueCollectionRequest& result);
  Status DoFenceTask(v1::ContinueCollectionRequest& result);
  StatusOr<uint64_t> List();
  // These two return the digests whose blobs are gone. They fail if a delete may still take effect.
  StatusOr<std::vector<Digest>> DeleteByCommand(std::span<const Digest> claimed);
  StatusOr<std::vector<Digest>> DeleteFromStore(std::span<const Digest> claimed);
  // Deletes one kind of file of each digest whose outcome is still OK, and updates the outcomes.
  Status DeleteFiles(std::span<const BlobFiles> files, std::vector<std::string> BlobFiles::* kind,
                     std::span<Status> outcomes);
  Status ShowGarbage(std::span<const Digest> digests, std::string_view word);
  void ShowProgress();

  CollectorRun& run_;
  Lister& lister_;
  Fence* const fence_;
  const DeleteOptions deletes_;
  Progress& progress_;
  const Show show_;
  Status delete_failure_;
  uint64_t freed_bytes_ = 0;
};

}  // namespace artifact_bloom
