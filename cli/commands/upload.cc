#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/commands/command.h"
#include "cli/support/options.h"
#include "cli/uploader/held_lease.h"
#include "cli/uploader/user_command.h"
#include "platform/distinct_digests.h"

namespace artifact_bloom {
namespace {

class UploadCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer(
        "Holds a lease, so that no collector deletes a blob that the manifest names. The upload is "
        "safe only if this exits 0; otherwise run it again. bash runs the commands, and their "
        "output "
        "goes to standard error.");
    input_.Declare(app);
    input_.AllowAnyOrder();
    AddCatalogOption(app, catalog_);
    AddText(app, "--put-command", "COMMAND", put_command_,
            "Reads missing digests as lines of hex digits, and stores those blobs")
        ->required();
    AddText(app, "--then", "COMMAND", then_command_,
            "Writes the manifest, once every blob is stored");
    AddCount(app, "--batch-size", batch_size_, "The digests for one run of --put-command", 1,
             kLargestBatch);
    AddDuration(app, "--ttl", ttl_, "How long the lease outlives this process");
    AddText(app, "--holder", "TEXT", holder_, "Tells an operator whose lease it is");
    app.add_flag("--allow-empty", allows_empty_, "Go on if the input has no digest");
    app.add_flag("--json", as_json_, "Print one JSON object");
    client_.Declare(app);
  }

  StatusOr<int> Run() {
    AB_RETURN_IF_ERROR(input_.Validate());
    if (input_.has_keys())
      return InvalidArgument("upload takes the digests of blobs, and no text keys");
    if (ttl_ < 100ms) return InvalidArgument("--ttl must be at least 100ms");
    AB_RETURN_IF_ERROR(client_.Connect());
    AB_RETURN_IF_ERROR(client_.PrepareInput(catalog_, input_).status());
    HeldLease lease(client_, catalog_, input_.algorithm());
    AB_ASSIGN_OR_RETURN(const InputCounts counts, UploadAll(lease));
    if (!then_command_.empty()) {
      // A manifest is of no use if the lease is known to be lost already.
      AB_RETURN_IF_ERROR(lease.Add({}, {}).status());
      AB_RETURN_IF_ERROR(WithContext(RunToItsEnd(then_command_, ""), "--then failed"));
    }
    AB_RETURN_IF_ERROR(WithContext(lease.Close(), "the upload is not safe, so run it again"));
    Report(counts, lease.seen());
    return 0;
  }

 private:
  static constexpr uint64_t kLargestBatch = 1000;
  static_assert(kLargestBatch * ((2 * Digest::kSize) + 1) <= kMostCommandInput);

  // Nothing is put before the whole input has proved to be valid.
  StatusOr<InputCounts> UploadAll(HeldLease& lease) {
    Progress progress("digests read");
    DistinctDigests digests;
    AB_ASSIGN_OR_RETURN(InputCounts counts, input_.Read(progress, [&](const SourceEntry& entry) {
      return digests.Add(entry.digest);
    }));
    if (counts.read == 0 && !allows_empty_) {
      return InvalidArgument(
          "the input has no digest, as when the command that makes it has failed; if that is "
          "right, use --allow-empty");
    }
    AB_RETURN_IF_ERROR(lease.Open(ttl_, holder_.empty() ? ThisProcess() : holder_));
    progress.SetLabel("blobs uploaded");
    progress.SetCount(0);
    std::vector<Digest> batch;
    const auto upload_batch = [&]() -> Status {
      AB_RETURN_IF_ERROR(UploadBatch(lease, batch));
      progress.SetCount(uploaded_ += std::exchange(batch, {}).size());
      return OkStatus();
    };
    AB_RETURN_IF_ERROR(digests.ForEach([&](std::span<const Digest> some) -> Status {
      AB_ASSIGN_OR_RETURN(const std::vector<Digest> missing, lease.Missing(some));
      present_ += some.size() - missing.size();
      for (const Digest& digest : missing) {
        batch.push_back(digest);
        if (batch.size() == batch_size_) AB_RETURN_IF_ERROR(upload_batch());
      }
      return OkStatus();
    }));
    if (!batch.empty()) AB_RETURN_IF_ERROR(upload_batch());
    return counts;
  }

  Status UploadBatch(HeldLease& lease, std::span<const Digest> batch) {
    AB_RETURN_IF_ERROR(Put(batch));
    AB_ASSIGN_OR_RETURN(HeldLease::LeftOut left, lease.Add(batch, {}));
    TimePoint give_up_at = Clock::Real().Now() + client_.timeout();
    for (Backoff backoff(20ms, 1s); !left.put_again.empty() || !left.claimed.empty();) {
      if (!left.put_again.empty()) {
        AB_RETURN_IF_ERROR(Put(left.put_again));
        give_up_at = Clock::Real().Now() + client_.timeout();
      } else if (Clock::Real().Now() < give_up_at) {
        SleepFor(backoff.Next(), {});
      } else {
        return Unavailable(
            "a collector has not finished deleting ", input_.algorithm().Text(left.claimed.front()),
            ", so it cannot be added yet; 'artifact-bloom status' says what holds it up");
      }
      AB_ASSIGN_OR_RETURN(left, lease.Add(left.claimed, left.put_again));
    }
    return OkStatus();
  }

  Status Put(std::span<const Digest> digests) const {
    std::string lines;
    for (const Digest& digest : digests) lines += input_.algorithm().Hex(digest) + "\n";
    return WithContext(RunToItsEnd(put_command_, lines), "--put-command failed");
  }

  void Report(const InputCounts& counts, const Revision& revision) const {
    const nlohmann::ordered_json json = {{"catalog", catalog_},
                                         {"catalog_version", revision.version},
                                         {"commit_id", ToHex(revision.commit_id)},
                                         {"read", counts.read},
                                         {"uploaded", uploaded_},
                                         {"already_present", present_},
                                         {"skipped", counts.skipped}};
    const std::string text = Cat("read ", counts.read, ", uploaded ", uploaded_,
                                 ", already present ", present_, ", skipped ", counts.skipped,
                                 "; catalog ", catalog_, " is at version ", revision.version);
    std::cout << (as_json_ ? json.dump() : text) << '\n';
  }

  Client client_;
  Input input_;
  std::string catalog_{kDefaultCatalog};
  std::string put_command_;
  std::string then_command_;
  std::string holder_;
  uint64_t batch_size_ = 500;
  Duration ttl_ = 1min;
  bool allows_empty_ = false;
  bool as_json_ = false;

  // Both count distinct digests.
  uint64_t uploaded_ = 0;
  uint64_t present_ = 0;
};

}  // namespace

void AddUpload(CLI::App& app, Action& action) {
  AddCommand<UploadCommand>(app, action, "upload",
                            "Store the blobs that are missing, safely while a collector runs");
}

}  // namespace artifact_bloom
