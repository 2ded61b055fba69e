#include <iostream>
#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "cli/commands/command.h"
#include "cli/support/input.h"
#include "cli/support/options.h"
#include "platform/distinct_digests.h"
#include "platform/snapshot_files.h"
#include "src/filter/filter_builder.h"
#include "src/refresh/options.h"
#include "src/util/random.h"

namespace artifact_bloom {
namespace {

nlohmann::ordered_json FactsOf(const DigestFileLabel& label) {
  return {{"catalog_identity", ToHex(label.catalog_identity)},
          {"catalog_version", label.revision.version},
          {"commit_id", ToHex(label.revision.commit_id)},
          {"digest_count", label.digest_count}};
}

nlohmann::ordered_json FactsOf(const LabelledFilter& content) {
  const FilterInfo& info = content.filter->info();
  return {{"format_version", kFileFormatVersion},
          {"filter", NameOf(info.spec.kind)},
          {"hash_protocol", std::to_underlying(info.spec.kind)},
          {"catalog_version", content.revision.version},
          {"commit_id", ToHex(content.revision.commit_id)},
          {"bit_count", info.layout.bit_count},
          {"hash_count", info.layout.hash_count},
          {"payload_bytes", info.layout.bytes()},
          {"expected_items", info.spec.expected_items},
          {"inserted_items", info.inserted_items},
          {"fill_ratio", content.filter->fill_ratio()},
          {"target_fpp", info.spec.target_fpp},
          {"modelled_fpp", content.filter->modelled_fpp()}};
}

void PrintFacts(const nlohmann::ordered_json& facts, bool as_json) {
  if (as_json) {
    std::cout << facts.dump() << '\n';
    return;
  }
  for (const auto& [name, value] : facts.items()) {
    std::cout << absl::StrFormat("%-17s%s\n", name,
                                 value.is_string() ? value.get<std::string>() : value.dump());
  }
}

class SnapshotBuildCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer(
        "The file is for readers of your own; a server uses only those that it saved itself.");
    input_.Declare(app);
    AddText(app, "--output", "FILE", output_, "The file to write")->required();
    AddFilterOptions(app, spec_, max_bytes_,
                     "The capacity; more distinct digests are an error. Default: their count");
    AddParsed(app, "--seed", "N", "For a reproducible blocked filter. Default: random",
              [this](const std::string& text) -> Status {
                AB_ASSIGN_OR_RETURN(seed_, ParseCount(text));
                return OkStatus();
              });
    AddSettingsOptions(app, settings_);
    app.add_flag("--json", as_json_, "Print one JSON object");
  }

  StatusOr<int> Run() {
    AB_RETURN_IF_ERROR(input_.Validate());
    AB_RETURN_IF_ERROR(input_.Prepare(settings_.algorithm.value_or(kSha256),
                                      settings_.normalization.value_or(KeyNormalization::kNone)));
    if (spec_.expected_items != 0) AB_RETURN_IF_ERROR(PlanFilter(spec_, max_bytes_).status());
    AB_ASSIGN_OR_RETURN(const LabelledFilter content, Build());
    AB_RETURN_IF_ERROR(WriteSnapshotFile(output_, content));
    PrintFacts(FactsOf(content), as_json_);
    return 0;
  }

 private:
  StatusOr<LabelledFilter> Build() {
    Progress progress("digests read");
    DistinctDigests digests;
    AB_RETURN_IF_ERROR(
        input_.Read(progress, [&](const SourceEntry& entry) { return digests.Add(entry.digest); })
            .status());
    progress.SetLabel("digests being inserted");
    if (spec_.expected_items == 0) {
      AB_RETURN_IF_ERROR(digests.ForEach([&](std::span<const Digest> batch) {
        spec_.expected_items += batch.size();
        return OkStatus();
      }));
      spec_.expected_items = std::max<uint64_t>(spec_.expected_items, 1);
    }
    AB_ASSIGN_OR_RETURN(auto builder, FilterBuilder::Create(spec_, seed_, max_bytes_));
    AB_RETURN_IF_ERROR(
        digests.ForEach([&](std::span<const Digest> batch) { return builder->Add(batch); }));
    return LabelledFilter{FilterBuilder::Finish(std::move(builder))};
  }

  Input input_;
  std::string output_;
  FilterSpec spec_;
  uint64_t max_bytes_ = ServingOptions().max_filter_bytes;
  uint64_t seed_ = SecretRandom();
  CatalogSettings settings_;
  bool as_json_ = false;
};

// inspect and verify, which both check the whole file.
class SnapshotReadCommand {
 public:
  explicit SnapshotReadCommand(bool describes) : describes_(describes) {}

  void Declare(CLI::App& app) {
    app.add_option("file", path_, "A filter file, or a digest file (.abd)")
        ->type_name("FILE")
        ->required();
    if (describes_) app.add_flag("--json", as_json_, "Print one JSON object");
  }

  StatusOr<int> Run() {
    AB_ASSIGN_OR_RETURN(const nlohmann::ordered_json facts, Read());
    if (describes_) {
      PrintFacts(facts, as_json_);
    } else {
      std::cout << path_ << ": ok\n";
    }
    return 0;
  }

 private:
  StatusOr<nlohmann::ordered_json> Read() const {
    if (!path_.ends_with(".abd")) {
      AB_ASSIGN_OR_RETURN(const LabelledFilter content, ReadSnapshotFile(path_, kNoByteLimit));
      return FactsOf(content);
    }
    AB_ASSIGN_OR_RETURN(const auto file, OpenDigestFile(path_));
    AB_RETURN_IF_ERROR(
        WithContext(file->ForEach([](std::span<const Digest>) { return OkStatus(); }), path_));
    return FactsOf(file->label());
  }

  const bool describes_;
  std::string path_;
  bool as_json_ = false;
};

}  // namespace

void AddSnapshot(CLI::App& app, Action& action) {
  CLI::App& snapshot = *app.add_subcommand("snapshot", "Build, inspect or verify a filter file");
  snapshot.footer("")->require_subcommand(1);
  AddCommand<SnapshotBuildCommand>(snapshot, action, "build", "Write a filter file from a source");
  AddCommand<SnapshotReadCommand>(snapshot, action, "inspect", "Show a file's header and rates",
                                  true);
  AddCommand<SnapshotReadCommand>(snapshot, action, "verify",
                                  "Check a file; exits 2 if it is damaged", false);
}

}  // namespace artifact_bloom
