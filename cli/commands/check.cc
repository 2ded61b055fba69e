#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/commands/command.h"
#include "cli/support/client.h"
#include "cli/support/held_output.h"
#include "cli/support/input.h"
#include "cli/support/options.h"
#include "src/catalog/revision.h"

namespace artifact_bloom {
namespace {

class CheckCommand {
 public:
  void Declare(CLI::App& app) {
    app.footer(
        "Prints the digest, as in sha256:HEX, a tab and present or absent for each digest, all at "
        "one version. "
        "Exits 0 if all are present, 1 if any is absent, and 2 on an error.");
    input_.Declare(app);
    AddCatalogOption(app, catalog_);
    app.add_flag("--missing", only_missing_,
                 "Print only the input lines of absent digests, and exit 0");
    app.add_flag("--allow-empty", allows_empty_, "Exit 0 if the input has no digest");
    app.add_flag("--json", as_json_, "Print one JSON object");
    DeclareConsistency(app);
    client_.Declare(app);
  }

  StatusOr<int> Run() {
    AB_RETURN_IF_ERROR(input_.Validate());
    AB_RETURN_IF_ERROR(client_.Connect());
    AB_ASSIGN_OR_RETURN(*request_.mutable_catalog_identity(),
                        client_.PrepareInput(catalog_, input_));
    request_.set_catalog(catalog_);
    request_.set_confirm_store(!consistency().has_at_version());
    AB_ASSIGN_OR_RETURN(const InputCounts counts, AskAll());

    if (as_json_) {
      std::cout << Cat(R"({"catalog":")", catalog_, R"(","catalog_version":)",
                       consistency().at_version(), R"(,"commit_id":")",
                       ToHex(AsBytes(consistency().commit_id())), R"(","present":)",
                       counts.read - absent_, R"(,"absent":)", absent_, R"(,"skipped":)",
                       counts.skipped, R"(,"results":[)");
    }
    AB_RETURN_IF_ERROR(output_.Print());
    if (as_json_) std::cout << "]}\n";
    return absent_ == 0 || only_missing_ ? 0 : kExitAbsent;
  }

 private:
  v1::Consistency& consistency() { return *request_.mutable_consistency(); }

  void DeclareConsistency(CLI::App& app) {
    consistency().set_latest(true);
    CLI::Option* cached = app.add_flag_callback(
        "--cached", [this] { consistency().clear_mode(); },
        "Read the server's version, not the database's latest");
    CLI::Option* at =
        AddVersionOption(app, "--at", "Read exactly this version",
                         [this](uint64_t version) { consistency().set_at_version(version); });
    AddVersionOption(app, "--at-least", "Read this version or a later one",
                     [this](uint64_t version) { consistency().set_at_least_version(version); })
        ->excludes(cached)
        ->excludes(at->excludes(cached));
    AddCommitIdOption(app, "The commit id that --at or --at-least must have",
                      [this](const std::string& id) { consistency().set_commit_id(id); });
  }

  StatusOr<InputCounts> AskAll() {
    constexpr size_t kBatchDigests = 10'000;
    constexpr size_t kBatchLineBytes = 8 << 20;
    Progress progress("digests checked");
    size_t line_bytes = 0;
    const auto take = [&](const SourceEntry& entry) {
      digests_.push_back(entry.digest);
      if (only_missing_)
        line_bytes += lines_.emplace_back(Cat(entry.original, entry.terminator)).size();
      if (digests_.size() < kBatchDigests && line_bytes < kBatchLineBytes) return OkStatus();
      line_bytes = 0;
      return AskBatch();
    };
    AB_ASSIGN_OR_RETURN(InputCounts counts, input_.Read(progress, take));
    if (counts.read == 0 && !allows_empty_) {
      return InvalidArgument(
          "the input has no digest, as when the command that makes it has failed; if that is "
          "right, use --allow-empty");
    }
    if (!digests_.empty() || counts.read == 0) AB_RETURN_IF_ERROR(AskBatch());
    return counts;
  }

  Status AskBatch() {
    const std::vector<Digest> digests = std::exchange(digests_, {});
    Pack(digests, input_.algorithm(), *request_.mutable_digests());
    AB_ASSIGN_OR_RETURN(const v1::BatchExistsResponse response, client_.BatchExists(request_));
    if (std::cmp_not_equal(response.exists_size(), digests.size())) {
      return Internal("the server's answer has the wrong length");
    }
    for (size_t i = 0; i < digests.size(); ++i) {
      const bool exists = response.exists(static_cast<int>(i));
      if (!exists) ++absent_;
      if (exists && only_missing_) continue;
      AB_RETURN_IF_ERROR(
          output_.Append(Describe(digests[i], exists, only_missing_ ? lines_[i] : "")));
    }
    // Every later batch reads the version that this one did.
    consistency().set_at_version(response.catalog_version());
    consistency().set_commit_id(response.commit_id());
    lines_.clear();
    return OkStatus();
  }

  std::string Describe(const Digest& digest, bool exists, const std::string& line) {
    const std::string text = input_.algorithm().Text(digest);
    if (!as_json_) return only_missing_ ? line : Cat(text, exists ? "\tpresent\n" : "\tabsent\n");
    nlohmann::ordered_json result = {{"digest", text}, {"exists", exists}};
    if (only_missing_) result["line"] = ToValidUtf8(line.substr(0, line.size() - 1));
    return (std::exchange(has_results_, true) ? "," : "") + result.dump();
  }

  Client client_;
  Input input_;
  std::string catalog_{kDefaultCatalog};
  bool only_missing_ = false;
  bool allows_empty_ = false;
  bool as_json_ = false;

  v1::BatchExistsRequest request_;
  // The next batch, and with --missing the lines that it came from.
  std::vector<Digest> digests_;
  std::vector<std::string> lines_;
  HeldOutput output_;
  uint64_t absent_ = 0;
  bool has_results_ = false;
};

}  // namespace

void AddCheck(CLI::App& app, Action& action) {
  AddCommand<CheckCommand>(app, action, "check", "Ask whether digests are in a catalog");
}

}  // namespace artifact_bloom
