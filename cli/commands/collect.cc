#include <fcntl.h>
#include <unistd.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/commands/command.h"
#include "cli/support/collector_run.h"
#include "cli/support/options.h"
#include "sources/listing/listing.h"
#include "src/catalog/revision.h"

namespace artifact_bloom {
namespace {

// Gives `take` the digests that a command prints. They are all there only if this succeeds.
StatusOr<PassedOver> ReadPrintedListing(const char* option, const std::string& command,
                                        const std::function<Status(const SourceEntry&)>& take) {
  AB_ASSIGN_OR_RETURN(const File no_input, File::Open("/dev/null", O_RDONLY));
  AB_ASSIGN_OR_RETURN(Pipe output, Pipe::Make());
  AB_ASSIGN_OR_RETURN(ShellCommand shell, ShellCommand::Start(command, no_input.descriptor(),
                                                              output.writing.descriptor()));
  output.writing = File();
  std::optional<Status> ending;
  const auto read = [&]() -> StatusOr<std::string> {
    std::string piece(64 << 10, '\0');
    AB_ASSIGN_OR_RETURN(const size_t size, output.reading.Read(piece));
    if (size == 0 && !ending) ending = shell.Wait();
    return piece.erase(size);
  };
  const SourceOptions options;
  const SourceSink sink{take};
  DigestReceiver digests(Cat("the output of ", option), options, sink);
  const Status parsed = ReadListing(read, digests);
  // A reader may stop at the end of a document, before the command has ended.
  while (parsed.ok() && !ending) AB_RETURN_IF_ERROR(read().status());
  // The command's failure is the cause of whatever is wrong with its output.
  AB_RETURN_IF_ERROR(WithContext(ending.value_or(OkStatus()), option, " failed"));
  AB_RETURN_IF_ERROR(parsed);
  return digests.passed_over();
}

class CollectCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer(
        "Every uploader must hold a lease. The commands are run by bash, and fail if any part of a "
        "pipeline does. A run that fails or is killed loses nothing, and the next one carries on.");
    AddText(app, "--referenced-command", "COMMAND", referenced_command_,
            "Prints every digest that something refers to; it is run twice")
        ->required();
    AddText(app, "--delete-command", "COMMAND", delete_command_,
            "Reads lines of 64 hex digits, and deletes those blobs; it must succeed for a blob "
            "that is gone already");
    AddText(app, "--stored-command", "COMMAND", stored_command_,
            "Prints every digest in the store, so that blobs which were never added go too");
    AddCatalogOption(app, catalog_);
    app.add_flag("--dry-run", dry_run_, "Count the garbage, and change nothing");
    app.add_flag("--force", force_, "Allow an empty listing, or the loss of more than half");
    AddParsed(app, "--max-wait", "DURATION",
              "For open leases; what they hold up is then left to the next run",
              [this](const std::string& text) -> Status {
                AB_ASSIGN_OR_RETURN(max_wait_, ParseDuration(text));
                return OkStatus();
              });
    AddCount(app, "--batch-size", batch_size_, "The digests for one run of --delete-command", 1,
             10'000);
    AddDuration(app, "--ttl", ttl_, "How long deletes go on while the server cannot be reached");
    app.add_flag("--json", as_json_, "Print one JSON object");
    client_.Declare(app);
  }

  StatusOr<int> Run() {
    if (delete_command_.empty() && !dry_run_)
      return InvalidArgument("give --delete-command, or --dry-run");
    if (ttl_ < 100ms) return InvalidArgument("--ttl must be at least 100ms");
    AB_RETURN_IF_ERROR(client_.Connect());
    // Finds a missing server or catalog at once. Later calls ride out an outage.
    AB_RETURN_IF_ERROR(client_.GetStatus(catalog_).status());
    CollectorRun run(client_, catalog_, ttl_);
    {
      Progress progress("references read");
      AB_RETURN_IF_ERROR(run.Begin(batch_size_, progress));
      AB_RETURN_IF_ERROR(Retire(run, progress));
      if (!dry_run_ && run.state().garbage_count() + run.state().old_claim_count() > 0)
        AB_RETURN_IF_ERROR(Delete(run, progress));
    }
    AB_RETURN_IF_ERROR(DeleteFailure(run));
    dry_run_ ? ReportDryRun(run.state()) : Report(run.state());
    return 0;
  }

 private:
  using Stub = CollectorRun::Stub;

  Status Retire(CollectorRun& run, Progress& progress) {
    v1::PlanRetirementRequest plan;
    AB_ASSIGN_OR_RETURN(const uint64_t referenced, Send(run, v1::LISTING_REFERENCED, progress));
    plan.set_referenced_count(referenced);
    if (!stored_command_.empty()) {
      AB_ASSIGN_OR_RETURN(const uint64_t stored, Send(run, v1::LISTING_STORED, progress));
      plan.set_stored_count(stored);
    }
    plan.set_force(force_);
    plan.set_dry_run(dry_run_);
    progress.SetLabel("digests being compared with the catalog");
    AB_RETURN_IF_ERROR(run.Take(&Stub::PlanRetirement, plan));
    return RunBatches(run, progress, /*retires=*/true);
  }

  Status Delete(CollectorRun& run, Progress& progress) {
    progress.SetLabel("leases to wait for");
    const TimePoint began = Clock::Real().Now();
    for (Backoff backoff(20ms, 1s);; SleepFor(backoff.Next(), {})) {
      AB_RETURN_IF_ERROR(run.Take(&Stub::CheckLeases));
      awaited_leases_ = run.state().awaited_leases();
      progress.SetCount(awaited_leases_);
      if (awaited_leases_ == 0 || Clock::Real().Now() - began >= max_wait_) break;
    }
    v1::PlanDeletionRequest plan;
    plan.set_cleared_retirement(run.state().cleared_retirement());
    AB_ASSIGN_OR_RETURN(const uint64_t referenced,
                        Send(run, v1::LISTING_REFERENCED_AGAIN, progress));
    plan.set_referenced_count(referenced);
    plan.set_force(force_);
    progress.SetLabel("digests being compared with the retired ones");
    AB_RETURN_IF_ERROR(run.Take(&Stub::PlanDeletion, plan));
    return RunBatches(run, progress, /*retires=*/false);
  }

  // Returns how many digests the listing has.
  StatusOr<uint64_t> Send(CollectorRun& run, v1::Listing listing, Progress& progress) const {
    constexpr size_t kPartBytes = 16'384 * Digest::kSize;
    const bool is_store = listing == v1::LISTING_STORED;
    const char* option = is_store ? "--stored-command" : "--referenced-command";
    progress.SetLabel(is_store ? "stored blobs read" : "references read");
    uint64_t count = 0;
    v1::SendListingRequest part;
    part.set_listing(listing);
    std::string& packed = *part.mutable_digests()->mutable_packed();
    const auto send_part = [&] {
      Status sent = run.Take(&Stub::SendListing, part);
      part.set_part(part.part() + 1);
      packed.clear();
      return sent;
    };
    const auto take = [&](const SourceEntry& entry) {
      packed += AsText(entry.digest.bytes);
      progress.SetCount(++count);
      return packed.size() < kPartBytes ? OkStatus() : send_part();
    };
    AB_ASSIGN_OR_RETURN(
        PassedOver passed_over,
        ReadPrintedListing(option, is_store ? stored_command_ : referenced_command_, take));
    // A reference that is overlooked costs its blob.
    passed_over.erase(kAnotherAlgorithm);
    if (!is_store && !passed_over.empty()) {
      return InvalidArgument("the output of ", option, " has digests that may be references too (",
                             Describe(passed_over), "); print one digest on each line");
    }
    if (!packed.empty()) AB_RETURN_IF_ERROR(send_part());
    return count;
  }

  Status RunBatches(CollectorRun& run, Progress& progress, bool retires) {
    progress.SetLabel(retires ? "digests retired" : "blobs deleted");
    const uint64_t first = next_batch_;
    const uint64_t end = run.state().batch_count();
    int failures_in_a_row = 0;
    for (; next_batch_ < end; ++next_batch_) {
      progress.SetCount(retires ? run.state().retired() : run.state().deleted());
      progress.SetFraction(static_cast<double>(next_batch_ - first) /
                           static_cast<double>(end - first));
      v1::RunBatchRequest batch;
      batch.set_batch(next_batch_);
      AB_RETURN_IF_ERROR(run.Take(&Stub::RunBatch, batch));
      if (run.state().digests().packed().empty()) continue;
      AB_ASSIGN_OR_RETURN(const bool is_deleted, DeleteBatch(run));
      failures_in_a_row = is_deleted ? 0 : failures_in_a_row + 1;
      // One blob that cannot be deleted must not stop every run. But if the store is down, each
      // further claim would only keep more digests from being uploaded.
      constexpr int kMostFailuresInARow = 3;
      if (!retires && failures_in_a_row == kMostFailuresInARow) break;
    }
    return OkStatus();
  }

  // Returns false if the command failed, which leaves its whole batch claimed.
  StatusOr<bool> DeleteBatch(CollectorRun& run) {
    v1::FinishBatchRequest finish;
    finish.set_batch(next_batch_);
    *finish.mutable_deleted() = run.state().digests();
    const std::span<const Digest> digests = AsDigests(finish.deleted().packed());
    std::string lines;
    for (const Digest& digest : digests) lines += digest.Hex() + "\n";
    AB_ASSIGN_OR_RETURN(const File input, File::Temporary());
    AB_RETURN_IF_ERROR(input.Write(lines));
    lseek(input.descriptor(), 0, SEEK_SET);

    if (Status deleted = run.RunDeletes(delete_command_, input); !deleted.ok()) {
      if (HasCause(deleted, Cause::kLeaseLost)) return deleted;
      left_claimed_ += digests.size();
      delete_failure_.Update(deleted);
      return false;
    }
    AB_RETURN_IF_ERROR(run.Take(&Stub::FinishBatch, finish));
    return true;
  }

  Status DeleteFailure(const CollectorRun& run) const {
    if (delete_failure_.ok()) return OkStatus();
    return FailedPrecondition("--delete-command failed: ", delete_failure_, "; ",
                              run.state().deleted(), " blobs were deleted, and ", left_claimed_,
                              " stay claimed, so that they cannot be added until a later run has "
                              "deleted them; --batch-size 1 leaves only those that fail");
  }

  void ReportDryRun(const v1::CollectionState& state) const {
    const nlohmann::ordered_json json = {{"catalog", catalog_},
                                         {"dry_run", true},
                                         {"garbage", state.garbage_count()},
                                         {"old_claims", state.old_claim_count()}};
    std::cout << (as_json_ ? json.dump()
                           : Cat("dry run: would retire ", state.garbage_count(), ", and finish ",
                                 state.old_claim_count(), " old claims"))
              << '\n';
    if (!state.warning().empty())
      std::cerr << "a real run would be refused: " << state.warning() << '\n';
  }

  void Report(const v1::CollectionState& state) const {
    const nlohmann::ordered_json json = {{"catalog", catalog_},
                                         {"catalog_version", state.catalog_version()},
                                         {"commit_id", ToHex(AsBytes(state.commit_id()))},
                                         {"dry_run", false},
                                         {"retired", state.retired()},
                                         {"revived", state.revived()},
                                         {"deleted", state.deleted()},
                                         {"awaited_leases", awaited_leases_}};
    std::cout << (as_json_ ? json.dump()
                           : Cat("retired ", state.retired(), ", revived ", state.revived(),
                                 ", deleted ", state.deleted(), "; catalog ", catalog_,
                                 " is at version ", state.catalog_version()))
              << '\n';
    if (awaited_leases_ > 0) {
      std::cerr << "leases that are still open: " << awaited_leases_
                << "; what they hold up stays retired for the next run\n";
    }
  }

  Client client_;
  std::string catalog_{kDefaultCatalog};
  std::string referenced_command_;
  std::string delete_command_;
  std::string stored_command_;
  bool dry_run_ = false;
  bool force_ = false;
  bool as_json_ = false;
  Duration max_wait_ = Duration::max();
  uint64_t batch_size_ = 1000;
  Duration ttl_ = 20s;

  uint64_t next_batch_ = 0;
  uint64_t awaited_leases_ = 0;
  uint64_t left_claimed_ = 0;
  // The first one.
  Status delete_failure_;
};

}  // namespace

void AddCollect(CLI::App& app, Action& action) {
  AddCommand<CollectCommand>(app, action, "collect",
                             "Delete the blobs that nothing refers to, while uploads go on");
}

}  // namespace artifact_bloom
