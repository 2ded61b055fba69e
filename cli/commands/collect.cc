#include <iostream>

#include "artifact_bloom/v1/lease.grpc.pb.h"
#include "cli/collector/collector.h"
#include "cli/collector/report.h"
#include "cli/commands/command.h"
#include "cli/support/options.h"
#include "sources/store/s3_bucket.h"
#include "src/catalog/revision.h"

namespace artifact_bloom {
namespace {

class CollectCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer(
        "A run makes unreferenced digests absent, and a run after the grace deletes their blobs, "
        "so "
        "run it on a schedule. One that fails or is killed loses nothing, and the next one carries "
        "on. It exits 1 if a blob that is referenced has gone from the store.");
    DeclareSources(app);
    DeclareRegistry(app);
    AddCatalogOption(app, catalog_);
    AddDuration(app, "--grace", grace_,
                "How long a blob stays after it is retired; with 0, this run waits for the open "
                "leases and deletes it");
    app.add_flag("--dry-run", dry_run_,
                 "Print what would be retired or deleted, and change nothing");
    app.add_flag("--json", as_json_, "Print one JSON object");
    DeclareGuards(app);
    DeclareLimits(app);
    client_.Declare(app);
  }

  StatusOr<int> Run() {
    AB_RETURN_IF_ERROR(TakeRegistryOptions());
    AB_RETURN_IF_ERROR(CheckOptions());
    sources_.may_be_empty = force_;
    AB_ASSIGN_OR_RETURN(const std::unique_ptr<Lister> lister, Lister::Open(sources_));
    AB_RETURN_IF_ERROR(client_.Connect());
    // Finds a missing server or catalog at once. Later calls ride out an outage.
    AB_ASSIGN_OR_RETURN(const v1::CatalogStatus status, client_.DescribeCatalog(catalog_));
    AB_ASSIGN_OR_RETURN(const Algorithm algorithm, Algorithm::Named(status.algorithm()));
    if (sources_.is_registry && algorithm != kSha256)
      return InvalidArgument("a registry's digests are of sha256, and those of catalog ", catalog_,
                             " are of ", algorithm.name());
    AB_RETURN_IF_ERROR(sources_.layouts.SetAlgorithm(algorithm));
    if (sources_.is_registry && !is_registry_read_only_ && !dry_run_)
      AB_RETURN_IF_ERROR(CheckGuarded());
    CollectionReport report(catalog_, algorithm, dry_run_, as_json_);
    const StatusOr<v1::CollectionState> state = Collect(*lister, report);
    PrintFindings(lister->findings(), /*suggests_layout=*/!state.ok() || dry_run_);
    AB_RETURN_IF_ERROR(state.status());
    AB_RETURN_IF_ERROR(report.Finish(*state, lister->findings()));
    if (state->lost() > 0 && sources_.is_registry && !sources_.deletes_untagged) {
      std::cerr
          << "if an earlier run had --delete-untagged, these may be layers of an image that it "
             "has removed in part; a run with that option finishes the job\n";
    }
    return state->lost() > 0 ? kExitProblem : 0;
  }

 private:
  static constexpr Duration kLongestTtl = 5min;

  void DeclareSources(CLI::App& app) {
    const auto append_to = [](std::vector<std::string>& list) {
      return [&list](const std::string& text) {
        list.push_back(text);
        return text.empty() ? InvalidArgument("it is empty") : OkStatus();
      };
    };
    AddText(app, "--store", "SOURCE", sources_.store,
            "The folder or s3://BUCKET/PREFIX with the blobs");
    AddRepeated(app, "--layout", "TEMPLATE",
                "Where the store keeps a blob, such as {hex} or data/{hex:0:2}/{hex}; repeatable",
                [this](const std::string& text) { return sources_.layouts.Add(text); });
    AddRepeated(app, "--references", "SOURCE",
                "A folder, a file or s3://BUCKET/PREFIX with the manifests; repeatable",
                append_to(sources_.references));
    AddRepeated(app, "--ignore-references", "GLOB",
                "Files or folders there that are no manifests; repeatable",
                append_to(sources_.ignored_references));
    app.add_flag("--opaque-blobs", sources_.has_opaque_blobs,
                 "No blob names another, so none is opened to look for OCI manifests");
    for (CLI::Option* option :
         {AddText(app, "--referenced-command", "COMMAND", sources_.referenced_command,
                  "Prints every digest that something refers to, one on each line"),
          AddText(app, "--stored-command", "COMMAND", sources_.stored_command,
                  "Prints every digest in the store, one on each line"),
          AddText(app, "--delete-command", "COMMAND", deletes_.command,
                  "Reads digests as lines of hex digits, and deletes those blobs; it must succeed "
                  "for a "
                  "blob that is gone already")}) {
      option->group("For other stores, commands that bash runs");
    }
  }

  void DeclareRegistry(CLI::App& app) {
    for (CLI::Option* option :
         {AddText(app, "--registry", "SOURCE", registry_,
                  "Its root folder, or s3://BUCKET/PREFIX, in place of --store and --references"),
          app.add_flag("--delete-untagged", sources_.deletes_untagged,
                       "Also remove the manifests that have no tag, unless a kept index lists them "
                       "or they refer to a kept manifest"),
          app.add_flag("--registry-is-read-only", is_registry_read_only_,
                       "Give your word that it takes no pushes, so that it needs no guard")}) {
      option->group("For a Docker registry");
    }
  }

  void DeclareGuards(CLI::App& app) {
    for (CLI::Option* option :
         {AddCount(app, "--max-removal", most_percent_,
                   "The percentage of the blobs that may be garbage, or missing", 1, 100),
          app.add_flag("--force", force_,
                       "Allow any percentage, and an empty listing of references"),
          app.add_flag("--adopt", adopts_,
                       "Accept a store whose marker is missing or differs, as after a move"),
          app.add_flag("--take-over", takes_over_,
                       "Give your word that no delete of an earlier run can still be running")}) {
      option->group("Guards");
    }
  }

  void DeclareLimits(CLI::App& app) {
    const auto set_max_wait = [this](const std::string& text) -> Status {
      AB_ASSIGN_OR_RETURN(max_wait_, ParseDuration(text));
      return OkStatus();
    };
    for (CLI::Option* option :
         {AddParsed(app, "--max-wait", "DURATION",
                    "With --grace 0, for open leases; what they hold up is left to the next run",
                    set_max_wait),
          AddDuration(app, "--max-life", max_life_, "For the whole run, up to a week"),
          AddDuration(app, "--delete-timeout", deletes_.time_limit, "For one batch of deletes"),
          AddCount(app, "--batch-size", batch_size_, "The digests in one batch", 1, 10'000),
          AddCount(app, "--concurrency", sources_.concurrency,
                   "The files that are read or deleted at once", 1, 256),
          AddDuration(app, "--ttl", ttl_,
                      "How long deletes go on while the server cannot be reached; more than 5m "
                      "counts as 5m")}) {
      option->group("Limits");
    }
  }

  Status TakeRegistryOptions() {
    if (registry_.empty()) {
      return sources_.deletes_untagged || is_registry_read_only_
                 ? InvalidArgument("--delete-untagged and --registry-is-read-only need --registry")
                 : OkStatus();
    }
    const std::string others =
        sources_.store + sources_.stored_command + sources_.referenced_command + deletes_.command;
    if (!others.empty() || !sources_.references.empty() || !sources_.layouts.empty())
      return InvalidArgument(
          "--registry takes the place of --store, --layout, --references and the commands");
    sources_.is_registry = true;
    sources_.store = registry_;
    return sources_.layouts.Add(std::string(RegistryIndex::kBlobLayout));
  }

  // A guard keeps a lease open for as long as it runs, and for a window after it has ended.
  Status CheckGuarded() const {
    v1::LeaseService::Stub stub(client_.channel());
    v1::ListLeasesRequest request;
    request.set_catalog(catalog_);
    AB_ASSIGN_OR_RETURN(
        const v1::ListLeasesResponse open,
        client_.CallWithRetries(stub, &v1::LeaseService::Stub::ListLeases, request, {}));
    const auto is_guards = [](const v1::LeaseInfo& lease) {
      return lease.holder().starts_with("registry guard");
    };
    if (std::ranges::any_of(open.leases(), is_guards)) return OkStatus();
    return FailedPrecondition(
        "no guard has served catalog ", catalog_,
        " lately, so a push could lose its layers; send the registry's clients through "
        "artifact-bloom-registry-guard, or give --registry-is-read-only");
  }

  Status CheckOptions() const {
    const bool has_store = !sources_.store.empty();
    if (!sources_.is_registry && sources_.references.empty() == sources_.referenced_command.empty())
      return InvalidArgument("give either --references or --referenced-command");
    if (has_store && !(sources_.stored_command + deletes_.command).empty())
      return InvalidArgument("--store takes the place of --stored-command and --delete-command");
    if (has_store && sources_.layouts.empty())
      return InvalidArgument(
          "--store needs --layout, such as '{hex}' for files that are named by their digests");
    if (!has_store && deletes_.command.empty() && !dry_run_)
      return InvalidArgument("give --store or --delete-command, or --dry-run");
    if (!has_store && (!sources_.layouts.empty() || adopts_ || sources_.has_opaque_blobs))
      return InvalidArgument("--layout, --adopt and --opaque-blobs need --store");
    if (sources_.references.empty() && !sources_.ignored_references.empty())
      return InvalidArgument("--ignore-references needs --references");
    if (std::min({ttl_, max_life_, deletes_.time_limit}) < 100ms)
      return InvalidArgument("--ttl, --max-life and --delete-timeout must be at least 100ms");
    return OkStatus();
  }

  v1::BeginCollectionRequest SettingsFor(const Lister& lister) const {
    v1::BeginCollectionRequest request;
    request.set_fence(v1::FENCE_NONE);
    if (lister.store() != nullptr)
      request.set_fence(IsS3Url(sources_.store) ? v1::FENCE_BUCKET : v1::FENCE_FOLDER);
    request.set_lists_store(lister.lists_store());
    request.set_batch_size(batch_size_);
    request.set_grace_seconds(ToSeconds(grace_));
    if (max_wait_) request.set_max_wait_seconds(ToSeconds(*max_wait_));
    request.set_max_life_seconds(ToSeconds(max_life_));
    request.set_max_removal_percent(most_percent_);
    request.set_force(force_);
    request.set_dry_run(dry_run_);
    request.set_take_over(takes_over_);
    request.set_adopt(adopts_);
    return request;
  }

  StatusOr<v1::CollectionState> Collect(Lister& lister, CollectionReport& report) {
    CollectorRun run(client_, catalog_, std::min(ttl_, kLongestTtl));
    std::unique_ptr<Fence> fence;
    if (lister.store() != nullptr) {
      AB_ASSIGN_OR_RETURN(fence, lister.store()->OpenFence(run, sources_.concurrency));
    }
    Progress progress("digests listed");
    AB_RETURN_IF_ERROR(run.Begin(SettingsFor(lister), progress));
    Collector collector(run, lister, fence.get(), deletes_, progress,
                        std::bind_front(&CollectionReport::Show, &report));
    AB_RETURN_IF_ERROR(collector.Work());
    if (fence != nullptr) report.SetFreedBytes(collector.freed_bytes(), sources_.is_registry);
    if (collector.delete_failure().ok()) return run.state();
    return FailedPrecondition(
        collector.delete_failure(), "; ", run.state().deleted(), " blobs were deleted, and ",
        run.state().failed(),
        " stay claimed, so that they cannot be added until a later run has deleted them",
        fence == nullptr ? "; --batch-size 1 leaves only those that fail" : "");
  }

  Client client_;
  std::string catalog_{kDefaultCatalog};
  ListingSources sources_;
  std::string registry_;
  bool is_registry_read_only_ = false;
  DeleteOptions deletes_;
  Duration grace_ = 24h;
  std::optional<Duration> max_wait_;
  Duration max_life_ = 12h;
  Duration ttl_ = 20s;
  uint64_t batch_size_ = 1000;
  uint64_t most_percent_ = 50;
  bool dry_run_ = false;
  bool force_ = false;
  bool adopts_ = false;
  bool takes_over_ = false;
  bool as_json_ = false;
};

}  // namespace

void AddCollect(CLI::App& app, Action& action) {
  AddCommand<CollectCommand>(app, action, "collect",
                             "Delete the blobs that nothing refers to, while uploads go on");
}

}  // namespace artifact_bloom
